import { change, load } from "../api.js";
import { badge, confirmed, el, field, form, openDialog, Pages, toast } from "../dom.js";
import { filmOf } from "../film.js";
import { action, heading, lazyFilm, loaded, readOnlyNotice } from "../parts.js";
import { counted, dateOf, momentOf, removalNews, sentence } from "../words.js";

const DIRECTIONS = ["toward", "slanting toward", "across", "slanting away", "away"];
const PAGE_SIZE = 16;

export function personPage(page, signal, id) {
  const path = `people/${encodeURIComponent(id)}`;
  const pages = new Pages(PAGE_SIZE, () => refresh());

  function edit({ person }) {
    async function save({ name, expires }) {
      // An untouched name is not sent, as somebody else may have changed it since this page was drawn.
      if (!(await change("PATCH", path, { name: name === person ? null : name, expires: expires || null }))) return;
      dialog.close();
      refresh();
    }
    const name = field("Name", el("input", { name: "name", value: person, required: true }));
    const expires = field("New expiry", el("input", { name: "expires", placeholder: "90d, 2028-01-31 or never" }));
    const dialog = openDialog(
      "Rename or renew",
      form(".stack", save, name, expires, el("div.row", {}, el("button.primary", {}, "Save"))),
    );
  }
  async function download({ person }) {
    const done = await change("GET", `${path}/export`);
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

  function walkCard({ walk, direction, strides, camera, added, by, track }) {
    return el(
      "article.card.stack",
      { key: walk },
      lazyFilm(`${path}/walks/${walk}`, (film) => [filmOf(film)]),
      el("p", {}, el("strong", {}, sentence(direction ?? "direction not known")), ` · ${counted(strides, "stride")}`),
      el("p.soft.small", {}, camera, el("br"), `${track ? "Taught" : "Enrolled"} by ${by}, ${momentOf(added)}`),
      el(
        "div.row",
        {},
        action(".danger", "Remove walk", () => removeWalk(walk)),
      ),
    );
  }
  function draw(details) {
    const { person, expires, walks, directions, outfits } = details;
    const shown = pages.slice(walks.toReversed());
    const covered = DIRECTIONS.map((each) =>
      directions.includes(each) ? badge("good", `✓ ${each}`) : badge("", `no ${each}`),
    );
    const buttons = [
      action("", "Rename or renew", () => edit(details)),
      action("", "Export", () => download(details)),
      action(".danger", "Remove", () => removePerson(details)),
    ];
    return [
      el(
        "div.row.spread",
        {},
        heading(person, expires ? `Enrolled until ${dateOf(expires)}.` : "Enrolled with no expiry."),
        el("div.row", {}, buttons),
      ),
      readOnlyNotice(),
      el(
        "div.tiles.wide",
        {},
        el("p.card.figure", {}, el("strong", {}, walks.length), "Walks"),
        el("p.card.figure", {}, el("strong", {}, outfits || "–"), "Outfits, as far as they can be told apart"),
        el("div.card.stack", {}, el("div.row", { id: "directions" }, covered), "Directions covered"),
      ),
      el(
        "div.tiles",
        {},
        shown.map(walkCard),
      ),
      pages.pager(walks.length),
    ];
  }

  const refresh = loaded(page, signal, () => load(path), draw);
}
