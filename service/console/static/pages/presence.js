import { load } from "../api.js";
import { badge, el, field, openDialog, table, valuesOf } from "../dom.js";
import { filterForm, loaded, Pages } from "../lists.js";
import { dateFields, heading } from "../parts.js";
import { counted, momentOf, periodOf } from "../words.js";

const PAGE_SIZE = 25;
const REFRESH_MS = 5000;
const SHOWN_GAPS = 5;

const byZone = (visits) =>
  Object.entries(visits)
    .map(([zone, count]) => `${zone} ${count}`)
    .join(", ");

export function presencePage(page, signal) {
  const pages = new Pages(PAGE_SIZE, () => refresh());
  const filters = filterForm(
    ".card.fields",
    () => pages.turnTo(0),
    dateFields(),
    field("Only those not seen since", el("input", { type: "date", name: "absentDay" })),
    field("At (or else midnight)", el("input", { type: "time", name: "absentTime" })),
  );
  const body = el("div.stack", { id: "presence" });

  function query() {
    const { absentDay, absentTime, ...days } = valuesOf(filters);
    return { ...periodOf(days), absent_since: absentDay && `${absentDay}T${absentTime || "00:00"}` };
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
  const refresh = loaded(body, signal, () => load("presence", query()), draw, REFRESH_MS);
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
