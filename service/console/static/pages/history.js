import { get, load, repeat, site } from "../api.js";
import { el, field, form, option, pager, render, table, valuesOf } from "../dom.js";
import { heading, loaded, nameInput, openWalk } from "../parts.js";
import { answerBadge, lessonText, midnightOf, momentOf, reasonOf } from "../words.js";

const PAGE_SIZE = 25;
const ANSWERS = { "": "Any", identified: "Named", unknown: "Unknown", insufficient: "No usable walk" };

export function historyPage(page, signal) {
  let starts = [null]; // the `before` of each page up to this one
  let newestSeq = null;
  const choice = (name, values) =>
    el(
      "select",
      { name },
      option("", "Any"),
      [...new Set(values)].map((each) => option(each)),
    );
  const filters = form(
    ".card.fields",
    restart,
    field("From", el("input", { type: "date", name: "from" })),
    field("To", el("input", { type: "date", name: "to" })),
    field(
      "Zone",
      choice(
        "zone",
        site.cameras.map((each) => each.zone),
      ),
    ),
    field(
      "Camera",
      choice(
        "camera",
        site.cameras.map((each) => each.name),
      ),
    ),
    field(
      "Answer",
      el(
        "select",
        { name: "verdict" },
        Object.entries(ANSWERS).map((each) => option(...each)),
      ),
    ),
    field("Person", nameInput({ placeholder: "Anybody" })),
  );
  const [list, news] = [
    el("section.card.stack", { id: "events" }),
    el("button", { disabled: true, onclick: restart }, "Up to date"),
  ];
  filters.onchange = restart;

  function query() {
    const { from, to, ...rest } = valuesOf(filters);
    return { ...rest, from: midnightOf(from), to: midnightOf(to, 1), phase: "end" };
  }
  function restart() {
    starts = [null];
    refresh();
  }
  function turnTo(pages) {
    starts = pages;
    refresh();
  }
  function draw({ events, before }) {
    if (starts.length === 1) newestSeq = events[0]?.seq ?? 0;
    const newer = starts.length > 1 ? () => turnTo(starts.slice(0, -1)) : null;
    const older = before ? () => turnTo([...starts, before]) : null;
    return [
      table(["When", "Where", "Visitor", "Answer", "Why", "Correction", ""], events.map(row), "No walker fits these filters."),
      pager(newer, older, `Page ${starts.length}`, ["Newer", "Older"]),
    ];
  }
  function row(event) {
    const open = el("button.quiet", { onclick: () => openWalk(event, refresh) }, "Look");
    const where = `${event.zone} (${event.cameras.join(", ")})${event.direction ? `, going ${event.direction}` : ""}`;
    const cells = [
      momentOf(event.time),
      where,
      event.visitor && el("code", {}, event.visitor.slice(0, 6)),
      answerBadge(event),
      reasonOf(event),
      event.lessons.map(lessonText).join("; "),
      open,
    ];
    return { key: event.seq, cells };
  }
  // New walkers are offered, not inserted, so that the row under the pointer stays where it is.
  async function lookForNews() {
    if (newestSeq === null) return;
    const { events } = await get("events", { ...query(), since: newestSeq, limit: 1 });
    news.disabled = !events.length;
    render(news, events.length ? "Show new walkers" : "Up to date");
  }

  page.append(
    el("div.row.spread", {}, heading("History", "Every walker, with the answer that was given."), news),
    filters,
    list,
  );
  const refresh = loaded(
    list,
    signal,
    () => load("events", { ...query(), before: starts.at(-1), limit: PAGE_SIZE }),
    draw,
  );
  repeat(signal, 1500, lookForNews);
}
