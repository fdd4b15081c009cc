import { change, get, OUTDATED, repeat, request, site, tellOf } from "../api.js";
import { confirmed, el, field, form, option, render, table, toast, valuesOf } from "../dom.js";
import { action, heading, nameInput, readOnlyNotice } from "../parts.js";
import { Picture } from "../picture.js";
import { sentence } from "../words.js";

const NOT_FOUND = 404;

export function enrolPage(page, signal) {
  let enrolment = null;
  let isNew = true; // unless the operator has agreed to add to somebody who is enrolled
  const zones = [...new Set(site.cameras.map((each) => each.zone))];
  const terms = form(
    ".card.stack",
    begin,
    field("Name", nameInput({ required: true })),
    el(
      "div.fields",
      {},
      field(
        "Zone",
        el(
          "select",
          { name: "zone" },
          zones.map((each) => option(each)),
        ),
      ),
      field("Walks", el("input", { name: "walks", type: "number", min: 1, max: 50, value: 4, required: true })),
      field("Expires", el("input", { name: "expires", placeholder: "never, or 90d" })),
    ),
    field("On what grounds", el("input", { name: "basis", placeholder: "signed consent, form 12" })),
    el("div.row", {}, el("button.primary", { disabled: !site.session?.can_write }, "Begin")),
  );
  const progress = el("section.card.stack", { id: "progress", hidden: true, ariaLive: "polite" });
  const picture = new Picture(signal, () => site.cameras.find((each) => each.zone === valuesOf(terms).zone)?.name);

  function show(latest) {
    enrolment = latest;
    progress.hidden = !latest;
    terms.querySelector("button").hidden = Boolean(latest);
    for (const name of ["person", "zone", "walks"]) terms.elements[name].inert = Boolean(latest);
    if (latest) render(progress, progressOf(latest), el("div.row", { key: "buttons" }, buttonsOf(latest)));
  }
  function buttonsOf({ state }) {
    return [
      state === "ready" && action(".primary", "Save these walks", save),
      action("", state === "failed" ? "Start again" : "Cancel", cancel),
    ];
  }
  async function begin({ person, zone, walks }) {
    if (enrolment) return;
    const body = { person, zone, walks: Number(walks) };
    isNew = true;
    try {
      show(await request("POST", "enrolments", { body: { ...body, new: true } }));
    } catch (error) {
      if (error.status !== OUTDATED) return tellOf(error);
      const text = `${error.message}. Go on only if this is the same person; somebody else needs another name.`;
      isNew = !(await confirmed("Add walks to this person?", text, "Add to them"));
      if (!isNew) show((await change("POST", "enrolments", body))?.answer);
    }
  }
  async function save() {
    const { basis, expires } = valuesOf(terms);
    const done = await change("POST", `enrolments/${enrolment.id}/save`, {
      basis: basis || null,
      expires: expires || null,
      new: isNew,
    });
    if (!done) return;
    toast(`${done.answer.person} is enrolled, with ${done.answer.total} walks in all.`);
    enrolment = null;
    location.hash = "people";
  }
  function cancel() {
    if (enrolment) request("DELETE", `enrolments/${enrolment.id}`).catch(() => "it lapses by itself");
    show(null);
  }
  async function follow() {
    if (enrolment?.state !== "walking") return;
    const latest = await get(`enrolments/${enrolment.id}`);
    if (latest.id === enrolment?.id) show(latest);
  }
  function onFailure(error) {
    if (error.status === NOT_FOUND && enrolment) show({ ...enrolment, state: "failed", guidance: [error.message] });
  }

  page.append(
    heading("Enrol", "The person walks through the zone alone, in each direction that they will use."),
    readOnlyNotice() || "",
    el("div.columns", {}, el("section.card", {}, picture.canvas), el("div.stack", {}, terms, progress)),
  );
  signal.onabort = cancel;
  repeat(signal, 400, follow, onFailure);
}

function progressOf({ person, state, guidance, report }) {
  const title = { walking: `Watching for ${person}`, ready: "The walks are taken", failed: "Nothing was stored" }[
    state
  ];
  if (!report)
    return [
      el("h2", {}, title),
      el(
        "ol.guidance",
        {},
        guidance.slice(-6).map((line) => el("li", {}, sentence(line))),
      ),
    ];
  const rows = report.walks.map((walk, key) => ({
    key: key + 1,
    cells: [walk.camera, walk.strides.toFixed(1), sentence(walk.quality)],
  }));
  return [
    el("h2", {}, title),
    table(["Camera", "Strides", "Quality"], rows),
    report.likely_duplicate_of &&
      el("p.notice.warn", {}, `These walks are very like those of ${report.likely_duplicate_of}.`),
  ];
}
