import { change, FILE_TIMEOUT_MS, load } from "../api.js";
import { badge, confirmed, el, field, form, openDialog, row, toast } from "../dom.js";
import { filmOf } from "../film.js";
import { loaded, Pages } from "../lists.js";
import { action, heading, lazyFilm, readOnlyNotice } from "../parts.js";
import { counted, dateOf, momentOf, removalNews, sentence } from "../words.js";

const DIRECTIONS = ["toward", "slanting toward", "across", "slanting away", "away"];
const PAGE_SIZE = 16;

export function personPage(page, signal, id) {
  const path = `people/${encodeURIComponent(id)}`;
  const pages = new Pages(PAGE_SIZE, () => refresh());

  function edit({ person, groups, external_id }) {
    const before = { name: person, groups: groups.join(", "), external_id: external_id ?? "", expires: "" };
    async function save(values) {
      // What is untouched is not sent, as somebody else may have changed it since this page was drawn.
      const body = Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== before[name]));
      if (!(await change("PATCH", path, { ...body, groups: body.groups?.split(",") }))) return;
      dialog.close();
      refresh();
    }
    const input = (name, properties) => el("input", { name, value: before[name], ...properties });
    const fields = [
      field("Name", input("name", { required: true })),
      field("Groups", input("groups", { placeholder: "staff, night" })),
      field("External id", input("external_id")),
      field("New expiry", input("expires", { placeholder: "90d, 2028-01-31 or never" })),
    ];
    const dialog = openDialog("Edit", form(".stack", save, fields, row(el("button.primary", {}, "Save"))));
  }
  async function download({ person }) {
    const done = await change("GET", `${path}/export`, undefined, undefined, FILE_TIMEOUT_MS);
    if (!done) return;
    const href = URL.createObjectURL(new Blob([JSON.stringify(done.answer)], { type: "application/json" }));
    el("a", { href, download: `${person}.json` }).click();
    URL.revokeObjectURL(href);
  }
  async function remove(title, text, target, query) {
    if (!(await confirmed(title, `${text} This cannot be undone.`, "Remove"))) return;
    const done = await change("DELETE", target, undefined, query);
    if (done) toast(removalNews(done.answer));
    if (done?.answer.removed_person) location.hash = "people";
    else refresh();
  }

  const removePerson = ({ person }) =>
    remove(`Remove ${person}?`, "Their walks are erased, and their name is taken out of the history.", path);
  // Only the service knows whether it is their last walk by now.
  const removeWalk = (walk) =>
    remove("Remove this walk?", "It is erased.", `${path}/walks/${walk}`, { keep_people: true });

  function walkCard({ walk, direction, strides, camera, added, by, basis, track }) {
    return el(
      "article.card.stack",
      { key: walk },
      lazyFilm(`${path}/walks/${walk}`, (film) => [filmOf(film)]),
      el("p", {}, el("strong", {}, sentence(direction ?? "direction not known")), ` · ${counted(strides, "stride")}`),
      el("p.soft.small", {}, camera, el("br"), `${track ? "Taught" : "Enrolled"} by ${by}, ${momentOf(added)}`),
      basis && !track && el("p.small", {}, `Grounds: ${basis}`),
      el(
        "div.row",
        {},
        action(".danger", "Remove walk", () => removeWalk(walk)),
      ),
    );
  }
  function draw(details) {
    const { person, walks, directions, outfits } = details;
    const shown = pages.slice(walks.toReversed());
    const covered = DIRECTIONS.map((each) =>
      directions.includes(each) ? badge("good", `✓ ${each}`) : badge("", `no ${each}`),
    );
    const buttons = [
      action("", "Edit", () => edit(details)),
      action("", "Export", () => download(details)),
      action(".danger", "Remove", () => removePerson(details)),
    ];
    return [
      el("div.row.spread", {}, heading(person, termsOf(details)), el("div.row", {}, buttons)),
      readOnlyNotice(),
      el(
        "div.tiles.wide",
        {},
        el("p.card.figure", {}, el("strong", {}, walks.length), "Walks"),
        el("p.card.figure", {}, el("strong", {}, outfits || "–"), "Outfits, as far as they can be told apart"),
        el("div.card.stack", {}, el("div.row", { id: "directions" }, covered), "Directions covered"),
      ),
      el("div.tiles", {}, shown.map(walkCard)),
      pages.pager(walks.length),
    ];
  }

  const refresh = loaded(page, signal, () => load(path), draw);
}

function termsOf({ expires, groups, external_id, walks }) {
  const grounds = new Set(walks.filter((each) => each.basis && !each.track).map((each) => each.basis));
  const hasExpired = expires && 1000 * expires < Date.now();
  return [
    expires ? `${hasExpired ? "Expired on" : "Enrolled until"} ${dateOf(expires)}.` : "Enrolled with no expiry.",
    grounds.size ? `Grounds: ${[...grounds].join("; ")}.` : "No grounds were recorded.",
    groups.length ? `Groups: ${groups.join(", ")}.` : "",
    external_id ? `External id: ${external_id}.` : "",
  ].join(" ");
}
