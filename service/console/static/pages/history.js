import { get, load, repeat, site } from "../api.js";
import { choice, el, field, render, table, valuesOf } from "../dom.js";
import { filterForm, loaded, OlderPages } from "../lists.js";
import { correctionsOf, dateFields, heading, nameInput, openWalk, zoneNames } from "../parts.js";
import { answerBadge, lessonText, momentOf, periodOf, placeOf, reasonOf } from "../words.js";

const PAGE_SIZE = 25;
const NEWS_INTERVAL_MS = 1500;
const ANSWERS = { identified: "Named", unknown: "Unknown", insufficient: "No usable walk" };
const HEADINGS = ["When", "Where", "Visitor", "Answer", "Why", "Corrections", ""];

export function historyPage(page, signal) {
  let newestSeq = null;
  const pages = new OlderPages(PAGE_SIZE, () => refresh());
  const restart = () => pages.turnTo([]);
  const cameras = site.cameras.map((each) => each.name);
  const filters = filterForm(
    ".card.fields",
    restart,
    dateFields(),
    field("Zone", choice("zone", zoneNames(), "Any")),
    field("Camera", choice("camera", cameras, "Any")),
    field("Answer", choice("verdict", Object.entries(ANSWERS), "Any")),
    field("Person", nameInput({ name: "search", placeholder: "Any part of a name" })),
  );
  const list = el("section.card.stack", { id: "events" });
  const news = el("button", { disabled: true, onclick: restart }, "Up to date");

  function query() {
    const values = valuesOf(filters);
    return { ...values, ...periodOf(values), phase: "end" };
  }
  function draw({ events, before }) {
    if (pages.isFirst) newestSeq = events[0]?.seq ?? 0;
    return [table(HEADINGS, events.map(line), "No walker fits these filters."), pages.pager(events.length, before)];
  }
  function line(event) {
    const waiting = event.lessons.filter((each) => each.kind === "waiting");
    const cells = [
      momentOf(event.time),
      placeOf(event),
      event.visitor && el("code", {}, event.visitor.slice(0, 6)),
      answerBadge(event),
      reasonOf(event),
      [correctionsOf(event), waiting.map((each) => el("p.small", {}, lessonText(each)))],
      el("button.quiet", { onclick: () => openWalk(event, refresh) }, "Look"),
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

  const about = heading("History", "Every walker, with the answer that was given.");
  page.append(el("div.row.spread", {}, about, news), filters, list);
  const refresh = loaded(list, signal, () => load("events", { ...query(), ...pages.query }), draw);
  repeat(signal, NEWS_INTERVAL_MS, lookForNews);
}
