import { change, load, site } from "../api.js";
import { confirmed, el, openDialog, table } from "../dom.js";
import { filmOf, filmsOf } from "../film.js";
import { loaded, OlderPages, Pages } from "../lists.js";
import { action, heading, lazyFilm, readOnlyNotice, teach, undo, whoForm } from "../parts.js";
import { counted, lessonText, momentOf, scoreText, sentence } from "../words.js";

const PAGE_SIZE = 9;
const LESSONS_PAGE_SIZE = 10;
const LIKELY_SCORE = 0.8;

export function reviewPage(page, signal) {
  const pages = new Pages(PAGE_SIZE, () => refresh());
  const body = el("div.stack");
  const lessonPages = new OlderPages(LESSONS_PAGE_SIZE + 1, () => refresh()); // the last shows that there are more
  const fetchAll = () =>
    Promise.all([load("review", pages.query), load("lessons", { ...lessonPages.query, batches: true })]);

  function draw([{ waiting, groups, total }, lessons]) {
    const shown = lessons.slice(0, LESSONS_PAGE_SIZE);
    const given = shown.map((each) => lessonRow(each, refresh));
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
      el("h2", { key: "lessons title" }, "Lessons"),
      el(
        "section.card.stack",
        { key: "lessons", id: "lessons" },
        table(["Walk", "When", "Lesson", "Zone", "By", ""], given, "Nothing has been taught yet."),
        lessonPages.pager(shown.length, lessons.length > shown.length && shown.at(-1).id),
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

function groupCard({ walks, suggestions, total }, refresh) {
  const picked = (button) => [...button.closest("article").querySelectorAll("input:checked")].map((each) => each.value);
  const onPicked = (work) => async (button) => picked(button).length && (await work(picked(button))) && refresh();
  const suggestion = ({ person, score }, place) => {
    const style = place === 0 && score > LIKELY_SCORE ? ".primary.name" : ".name";
    return action(
      style,
      `${person} · ${scoreText(score)}`,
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
      el("h2", {}, `${counted(total, "walk")} in ${zones}`),
      el("p.soft.small", {}, `Last seen ${momentOf(walks[0].time)}`),
    ),
    el("div.row", {}, walks.map(pickable)),
    total > walks.length &&
      el("p.notice.small", {}, `These are the latest ${walks.length}. The others stay here until they are seen to.`),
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

// One row for all that one click taught.
function lessonRow(lesson, refresh) {
  const { lesson_id, batch_size, time, zone, by } = lesson;
  const takeBack = action(".quiet", "Undo", async () => (await undo(lesson, true), refresh()));
  const film = lesson.walks > 0 && lazyFilm(`lessons/${lesson_id}/walks`, (films) => films.slice(0, 1).map(filmOf));
  const text = lessonText(lesson) + (batch_size > 1 ? ` (${batch_size} walks)` : "");
  return { key: lesson_id, cells: [film, momentOf(time), text, zone, by, takeBack] };
}
