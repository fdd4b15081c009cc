import { load } from "../api.js";
import { badge, el, field, Pages, table } from "../dom.js";
import { heading, loaded } from "../parts.js";
import { dateOf, sentence } from "../words.js";

const PAGE_SIZE = 25;

export function peoplePage(page, signal) {
  const pages = new Pages(PAGE_SIZE, () => refresh());
  const [search, list] = [
    el("input", { type: "search", oninput: () => pages.turnTo(0) }),
    el("section.card.stack", { id: "people" }),
  ];

  function draw({ people, total }) {
    return [
      table(
        ["Name", "Walks", "Enrolled", "Expires", "Note"],
        people.map(row),
        search.value ? "No name holds that." : "Nobody is enrolled yet.",
      ),
      pages.pager(total),
    ];
  }

  page.append(
    el("div.row.spread", {}, heading("People", "Everybody who can be named."), field("Search", search)),
    list,
  );
  const refresh = loaded(list, signal, () => load("people", { search: search.value, ...pages.query }), draw);
}

function row({ person, person_id, walks, enrolled, expires, note }) {
  const link = el("a", { href: `#people/${person_id}` }, person);
  return {
    key: person_id,
    cells: [link, walks, dateOf(enrolled), expires ? dateOf(expires) : "Never", note && badge("warn", sentence(note))],
  };
}
