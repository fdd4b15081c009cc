import { change, load, site } from "../api.js";
import { confirmed, el, openDialog, Pages, table } from "../dom.js";
import { filmsOf } from "../film.js";
import { action, heading, lazyFilm, loaded, readOnlyNotice, teach, undo, whoForm } from "../parts.js";
import { counted, lessonText, momentOf, sentence } from "../words.js";

const PAGE_SIZE = 9;
const SHOWN_WALKS = 12; // of a group. Only walks that the operator has been shown are taught.
const LIKELY_SCORE = 0.8;

export function reviewPage(page, signal) {
  const pages = new Pages(PAGE_SIZE, () => refresh());
  const body = el("div.stack");
  const fetchAll = () => Promise.all([load("review", pages.query), load("lessons", { limit: 10 })]);

  function draw([{ waiting, groups, total }, lessons]) {
    const given = lessons.filter((each) => each.kind !== "waiting").map((each) => lessonRow(each, refresh));
    return [
      waiting.length > 0 && el("h2", { key: "waiting title" }, "Waiting for you"),
      waiting.length > 0 &&
        el(
          "div.tiles.wide",
          { key: "waiting" },
          waiting.map((each) => waitingCard(each, refresh)),
        ),
      el("h2", { key: "groups title" }, `Unnamed walkers (${total})`),
      groups.length
        ? el(
            "div.tiles.wide",
            { key: "groups", id: "groups" },
            groups.map((each) => groupCard(each, refresh)),
          )
        : nothing(),
      pages.pager(total),
      el("h2", { key: "lessons title" }, "Latest lessons"),
      el(
        "section.card",
        { key: "lessons", id: "lessons" },
        table(["When", "Lesson", "Zone", "By", ""], given, "Nothing has been taught yet."),
      ),
    ];
  }

  const about = heading("Review", "Say who an unnamed walker was, and they will be known in those clothes next time.");
  page.append(
    el("div.row.spread", {}, about, el("button", { onclick: () => refresh() }, "Refresh")),
    readOnlyNotice() || "",
    body,
  );
  const refresh = loaded(body, signal, fetchAll, draw);
}

function nothing() {
  const off = [
    "Review is off, as it keeps strangers' silhouettes. To turn it on, add ",
    el("code", {}, "review: { keep: 24h }"),
    " to the config.",
  ];
  const keep = site.session?.review_keep;
  return el("p.card.empty", { key: "nothing" }, keep ? `No unnamed walk in the last ${keep}.` : off);
}

function groupCard({ walks, suggestions }, refresh) {
  const picked = (button) => [...button.closest("article").querySelectorAll("input:checked")].map((each) => each.value);
  const onPicked = (work) => async (button) => picked(button).length && (await work(picked(button))) && refresh();
  const suggestion = ({ person, score }, place) => {
    const style = place === 0 && score > LIKELY_SCORE ? ".primary.name" : ".name";
    return action(
      style,
      `${person} · ${score.toFixed(2)}`,
      onPicked((tracks) => teach({ tracks, person })),
    );
  };
  function askWho(tracks) {
    const dialog = openDialog(
      `Teach ${counted(tracks.length, "walk")}`,
      whoForm(tracks, () => (dialog.close(), refresh())),
    );
  }
  async function discard(tracks) {
    const isSure = await confirmed(
      "Discard these walks?",
      "Their silhouettes are erased now. Their events stay.",
      "Discard",
    );
    return isSure && change("POST", "review/discard", { tracks });
  }
  const zones = [...new Set(walks.map((each) => each.zone))].join(", ");
  return el(
    "article.card.stack",
    { key: walks.at(-1).track },
    el(
      "div",
      {},
      el("h2", {}, `${counted(walks.length, "walk")} in ${zones}`),
      el("p.soft.small", {}, `Last seen ${momentOf(walks[0].time)}`),
    ),
    el("div.row", {}, walks.slice(0, SHOWN_WALKS).map(pickable)),
    el("p.soft.small", {}, suggestions.length ? "Who was it? The nearest people, with their scores:" : "Who was it?"),
    el("div.row", {}, suggestions.map(suggestion)),
    el(
      "div.row.spread",
      {},
      action("", "Somebody else…", onPicked(askWho)),
      action(".quiet", "Discard", onPicked(discard)),
    ),
  );
}

function pickable({ track, time }) {
  const box = el("input", {
    type: "checkbox",
    checked: true,
    value: track,
    ariaLabel: `The walk of ${momentOf(time)}`,
  });
  const firstFilm = (walk) => filmsOf({ ...walk, films: walk.films.slice(0, 1) });
  return el("label.pick", { key: track, title: momentOf(time) }, lazyFilm(`walks/${track}`, firstFilm), box);
}

function waitingCard({ track, lesson_id, person, zone, by, time, doubt }, refresh) {
  return el(
    "article.card.stack",
    { key: track + person },
    el(
      "div",
      {},
      el("h2", {}, `Was this ${person}?`),
      el("p.soft.small", {}, `Said by ${by}: ${zone}, ${momentOf(time)}`),
    ),
    lazyFilm(`walks/${track}`, filmsOf),
    el("p.notice.warn", {}, `${sentence(doubt)}.`),
    el(
      "div.row",
      {},
      action(
        "",
        "Yes, add the walk",
        async () => (await teach({ tracks: [track], person, same_person: true })) && refresh(),
      ),
      action("", "No", async () => (await undo({ track, lesson_id }), refresh())),
    ),
  );
}

function lessonRow(lesson, refresh) {
  const takeBack = action(".quiet", "Undo", async () => (await undo(lesson), refresh()));
  return { key: lesson.lesson_id, cells: [momentOf(lesson.time), lessonText(lesson), lesson.zone, lesson.by, takeBack] };
}
