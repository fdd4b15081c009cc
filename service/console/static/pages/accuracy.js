import { load } from "../api.js";
import { barChart } from "../charts.js";
import { el, table, valuesOf } from "../dom.js";
import { filterForm, loaded, Pages } from "../lists.js";
import { dateFields, heading } from "../parts.js";
import { percentOf, periodOf, sentence } from "../words.js";

const PAGE_SIZE = 20;
const SHOWN_WEEKS = 8;
const STRANGER_SCALE = 5; // times the rate that is asked for
const MEASURES = {
  evidence: ["Usable", "Of all passes, those that gave evidence."],
  named: ["Named", "Of all passes, those that ended with a name."],
  right: ["Right", "Of the passes whose truth a lesson or a sighting gave."],
  strangers: ["Strangers named", "An estimate from the site's own scores. The dashed line is the rate asked for."],
};

export function accuracyPage(page, signal) {
  const pages = new Pages(PAGE_SIZE, () => refresh());
  const filters = filterForm(".card.fields", () => pages.turnTo(0), dateFields());
  const body = el("div.stack", { id: "accuracy" });

  function draw({ false_name_rate: rate, site, cameras, weeks, people }) {
    const lastWeeks = Object.entries(weeks).slice(-SHOWN_WEEKS);
    const sections = {
      "By camera": [["The whole site", site], ...Object.entries(cameras)],
      "By week": lastWeeks.map(([monday, figures]) => [`From ${monday}`, figures]),
    };
    const section = ([title, rows]) =>
      rows.length > 0 && [el("h2", {}, title), el("div.tiles.charts", {}, chartsOf(rows, rate))];
    const heads = ["Name", "Walks", "Named", "Needs more walks", "Looks like"];
    const list = [
      table(heads, pages.slice(people).map(personRow), "Nobody is enrolled yet."),
      pages.pager(people.length),
    ];
    return [Object.entries(sections).map(section), el("h2", {}, "By person"), el("section.card.stack", {}, list)];
  }

  page.append(heading("Accuracy", "How well it does at this site. Each whisker is a 95% interval."), filters, body);
  const refresh = loaded(body, signal, () => load("accuracy", periodOf(valuesOf(filters))), draw);
}

function chartsOf(rows, rate) {
  return Object.entries(MEASURES).map(([measure, [title, about]]) => {
    const scale = measure === "strangers" ? { full: STRANGER_SCALE * rate, aim: rate } : {};
    const bars = rows.map(([label, figures]) => [label, figures[measure]]);
    const titled = scale.full ? `${title}, from 0 to ${percentOf(scale.full)}` : title;
    return el("section.card.stack", {}, el("h2", {}, titled), el("p.soft.small", {}, about), barChart(bars, scale));
  });
}

function personRow({ person, person_id, walks, named, needs_walks, looks_like }) {
  const link = el("a", { href: `#people/${person_id}` }, person);
  const cells = [link, walks, barChart([["", named]]), needs_walks.map(sentence).join(". "), looks_like.join(", ")];
  return { key: person_id, cells };
}
