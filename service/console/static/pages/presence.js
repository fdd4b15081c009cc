import { load } from "../api.js";
import { badge, el, field, form, openDialog, Pages, table, valuesOf } from "../dom.js";
import { heading, loaded } from "../parts.js";
import { counted, midnightOf, momentOf } from "../words.js";

const PAGE_SIZE = 25;
const SHOWN_GAPS = 5;

const byZone = (visits) =>
  Object.entries(visits)
    .map(([zone, count]) => `${zone} ${count}`)
    .join(", ");

export function presencePage(page, signal) {
  const pages = new Pages(PAGE_SIZE, () => refresh());
  const filters = form(
    ".card.fields",
    () => pages.turnTo(0),
    field("From", el("input", { type: "date", name: "from" })),
    field("To", el("input", { type: "date", name: "to" })),
    field("Only those not seen since", el("input", { type: "datetime-local", name: "absent" })),
  );
  const body = el("div.stack", { id: "presence" });
  filters.onchange = () => pages.turnTo(0);

  function query() {
    const { from, to, absent } = valuesOf(filters);
    return {
      from: midnightOf(from),
      to: midnightOf(to, 1),
      absent_since: absent ? new Date(absent).toISOString() : null,
    };
  }
  function draw({ people, blind }) {
    const shown = pages.slice(people);
    return [
      blind.length > 0 && blindness(blind),
      el(
        "section.card.stack",
        { key: "people" },
        table(["Name", "Last seen", "Where", "Visits", "Since then", ""], shown.map(row), "Nobody fits."),
        pages.pager(people.length),
      ),
    ];
  }

  page.append(
    heading("Presence", "A visit is a walk that was named, or taught. Some of everybody's walks are not."),
    filters,
    body,
  );
  const refresh = loaded(body, signal, () => load("presence", query()), draw);
}

function blindness(gaps) {
  const longest = gaps.toSorted((a, b) => b.to - b.from - (a.to - a.from)).slice(0, SHOWN_GAPS);
  return el(
    "div.notice.warn",
    { key: "blind" },
    el(
      "strong",
      {},
      `Cameras were blind ${counted(gaps.length, "time")}, and absence then means nothing. The longest:`,
    ),
    longest.map((gap) => el("p", {}, `${gap.camera}: ${momentOf(gap.from)} to ${momentOf(gap.to)} (${gap.cause})`)),
  );
}

function row({ person, person_id, last_seen, zone, visits, days, blind_cameras, status }) {
  const rows = Object.entries(days).map(([day, zones]) => ({ key: day, cells: [day, byZone(zones)] }));
  const open = el(
    "button.quiet",
    { onclick: () => openDialog(person, table(["Day", "Visits"], rows, "No visits.")) },
    "By day",
  );
  const doubt = blind_cameras.length > 0 && badge("warn", `${counted(blind_cameras.length, "camera")} blind`);
  const where = [zone, " ", status && badge(status === "in" ? "good" : "", status === "in" ? "In" : "Left")];
  return {
    key: person_id,
    cells: [person, last_seen ? momentOf(last_seen) : "Not seen", where, byZone(visits) || "None", doubt, open],
  };
}
