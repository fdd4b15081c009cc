import { load } from "../api.js";
import { badge, el, field, pager, table } from "../dom.js";
import { heading, loaded } from "../parts.js";
import { dateOf, sentence } from "../words.js";

const PAGE_SIZE = 25;

export function peoplePage(page, signal) {
  let offset = 0;
  const [search, list] = [
    el("input", { type: "search", oninput: () => turnTo(0) }),
    el("section.card.stack", { id: "people" }),
  ];

  function turnTo(first) {
    offset = first;
    refresh();
  }
  function draw({ people, total }) {
    const previous = offset > 0 ? () => turnTo(offset - PAGE_SIZE) : null;
    const next = offset + PAGE_SIZE < total ? () => turnTo(offset + PAGE_SIZE) : null;
    return [
      table(
        ["Name", "Walks", "Enrolled", "Expires", "Note"],
        people.map(row),
        search.value ? "No name holds that." : "Nobody is enrolled yet.",
      ),
      pager(previous, next, `${offset + 1} to ${offset + people.length} of ${total}`),
    ];
  }

  page.append(
    el("div.row.spread", {}, heading("People", "Everybody who can be named."), field("Search", search)),
    list,
  );
  const refresh = loaded(list, signal, () => load("people", { search: search.value, offset, limit: PAGE_SIZE }), draw);
}

function row({ person, person_id, walks, enrolled, expires, note }) {
  const link = el("a", { href: `#people/${person_id}` }, person);
  return {
    key: person_id,
    cells: [link, walks, dateOf(enrolled), expires ? dateOf(expires) : "Never", note && badge("warn", sentence(note))],
  };
}
