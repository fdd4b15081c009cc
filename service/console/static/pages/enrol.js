import { change, FILE_TIMEOUT_MS, insisting, load, OUTDATED, request, site, tellOf } from "../api.js";
import { choice, confirmed, el, field, form, row, table, toast, valuesOf, whileBusy } from "../dom.js";
import { loaded } from "../lists.js";
import { action, heading, nameInput, readOnlyNotice, zoneNames } from "../parts.js";
import { Picture } from "../picture.js";
import { sentence } from "../words.js";

const REFRESH_MS = 500;
const SHOWN_GUIDANCE = 6;
const UPLOAD = "";
const TITLES = {
  walking: "Watching for",
  uploading: "Waiting for recordings of",
  ready: "Ready to save:",
  failed: "No walk of",
};

// The service holds each enrolment until it is saved or cancelled, so leaving this page loses nothing.
export function enrolPage(page, signal) {
  const start = form(
    ".card.stack",
    begin,
    field("Name", nameInput({ required: true })),
    el(
      "div.fields",
      {},
      field("Zone", choice("zone", [...zoneNames(), [UPLOAD, "Upload recordings"]])),
      field("Walks", el("input", { name: "walks", type: "number", min: 1, max: 50, value: 4, required: true })),
    ),
    row(el("button.primary", { disabled: !site.session.can_write }, "Begin")),
  );
  const open = el("div.stack", { id: "progress" });
  let watchedZone = null;
  const cameraName = () =>
    (site.cameras.find((each) => each.zone === (watchedZone ?? valuesOf(start).zone)) ?? site.cameras[0])?.name;

  async function begin({ person, zone, walks }) {
    const send = (isNew) =>
      request("POST", "enrolments", { body: { person, zone: zone || null, walks: Number(walks), new: isNew } });
    if (!(await asNewOrAdding(send, true))) return;
    start.elements.person.value = "";
    await refresh();
    open.scrollIntoView({ block: "nearest" });
  }
  function draw(enrolments) {
    watchedZone = enrolments.findLast((each) => each.state === "walking")?.zone;
    return enrolments.toReversed().map((each) => enrolmentCard(each, refresh));
  }

  page.append(
    heading("Enrol", "The person walks through the zone alone, in each direction that they will use."),
    readOnlyNotice() || "",
    el(
      "div.columns",
      {},
      el("section.card", {}, new Picture(signal, cameraName).canvas),
      el("div.stack", {}, open, start),
    ),
  );
  const fetchOpen = async () => (site.session?.can_write ? load("enrolments") : []);
  const refresh = loaded(open, signal, fetchOpen, draw, REFRESH_MS);
}

// Walks are added to somebody who is enrolled only once the operator has agreed. Gives the answer, or null.
async function asNewOrAdding(send, isNew) {
  try {
    return await send(isNew);
  } catch (error) {
    if (error.status !== OUTDATED) return tellOf(error);
    const text = `${error.message}. Go on only if this is the same person; somebody else needs another name.`;
    return (await confirmed("Add walks to this person?", text, "Add to them")) && asNewOrAdding(send, false);
  }
}

function enrolmentCard(enrolment, refresh) {
  const { id, person, zone, state, guidance, report } = enrolment;
  async function cancel() {
    const isSure = !report || (await confirmed("Forget these walks?", "They have not been saved.", "Forget them"));
    if (isSure && (await change("DELETE", `enrolments/${id}`))) refresh();
  }
  const lines = guidance.slice(-SHOWN_GUIDANCE).map((line) => el("li", {}, sentence(line)));
  return el(
    "section.card.stack",
    { key: id },
    el(
      "div.row.spread",
      { key: "title" },
      el("h2", {}, `${TITLES[state]} ${person}`),
      action(".quiet", "Cancel", cancel),
    ),
    el("ol.guidance", { key: "guidance", ariaLive: "polite" }, lines),
    !zone && uploadField(id, refresh),
    report && el("div.stack", { key: "walks" }, walksOf(report)),
    report && savingForm(enrolment),
  );
}

function uploadField(id, refresh) {
  async function upload() {
    for (const file of input.files)
      await change("POST", `enrolments/${id}/recordings`, file, { name: file.name }, FILE_TIMEOUT_MS);
    input.value = "";
    refresh();
  }
  const input = el("input", { type: "file", multiple: true, onchange: () => whileBusy(input, upload) });
  return Object.assign(field("Videos of them alone, each up to 100 MB", input), { key: "upload", isSelfDrawn: true });
}

function walksOf({ walks, missing_directions, likely_duplicate_of }) {
  const line = ({ camera, direction, strides, quality }, place) => ({
    key: place + 1,
    cells: [camera, sentence(direction), strides.toFixed(1), sentence(quality)],
  });
  return [
    table(["Camera", "Direction", "Strides", "Quality"], walks.map(line)),
    missing_directions.length > 0 && el("p.notice", {}, `Not yet seen: ${missing_directions.join(", ")}.`),
    likely_duplicate_of && el("p.notice.warn", {}, `These walks are very like those of ${likely_duplicate_of}.`),
  ];
}

function savingForm({ id, person: begunAs, new: wasNew }) {
  async function save({ person, basis, expires }) {
    const body = { person, basis: basis || null, expires: expires || null };
    const send = (isNew) => insisting("POST", `enrolments/${id}/save`, { body: { ...body, new: isNew } });
    const report = await asNewOrAdding(send, wasNew || person !== begunAs);
    if (!report) return;
    toast(`${report.person} is enrolled, with ${report.total} walks in all.`);
    location.hash = "people";
  }
  const terms = form(
    ".stack",
    save,
    el(
      "div.fields",
      {},
      field("Save as", el("input", { name: "person", value: begunAs, required: true })),
      field(
        "Expires",
        el("input", { name: "expires", placeholder: wasNew ? "never, or 90d" : "as before, never, or 90d" }),
      ),
    ),
    field("On what grounds", el("input", { name: "basis", placeholder: "signed consent, form 12" })),
    row(el("button.primary", {}, "Save these walks")),
  );
  return Object.assign(terms, { key: "terms", isSelfDrawn: true });
}
