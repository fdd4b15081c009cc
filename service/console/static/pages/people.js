import { load } from "../api.js";
import { badge, el, field, table } from "../dom.js";
import { filterForm, loaded, Pages } from "../lists.js";
import { heading } from "../parts.js";
import { dateOf, sentence } from "../words.js";

const PAGE_SIZE = 25;
const REFRESH_MS = 3000;
const HEADINGS = ["Name", "Groups", "Walks", "Enrolled", "Expires", "Note"];

export function peoplePage(page, signal) {
  const pages = new Pages(PAGE_SIZE, () => refresh());
  const search = el("input", { type: "search", name: "search" });
  const filters = filterForm("", () => pages.turnTo(0), field("Search", search));
  const list = el("section.card.stack", { id: "people" });
  const draw = ({ people, total }) => [
    table(HEADINGS, people.map(line), search.value ? "No name holds that." : "Nobody is enrolled yet."),
    pages.pager(total),
  ];

  page.append(el("div.row.spread", {}, heading("People", "Everybody who can be named."), filters), list);
  const refresh = loaded(
    list,
    signal,
    () => load("people", { search: search.value, ...pages.query }),
    draw,
    REFRESH_MS,
  );
}

function line({ person, person_id, groups, walks, enrolled, expires, note }) {
  const link = el("a", { href: `#people/${person_id}` }, person);
  const [until, remark] = [expires ? dateOf(expires) : "Never", note && badge("warn", sentence(note))];
  return { key: person_id, cells: [link, groups.join(", "), walks, dateOf(enrolled), until, remark] };
}
