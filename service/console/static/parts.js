// Parts that several pages share.
import { change, get, load, NOT_FOUND, site } from "./api.js";
import { routeChart } from "./charts.js";
import { el, field, form, openDialog, option, render, row, table, toast, whileBusy } from "./dom.js";
import { filmsOf } from "./film.js";
import {
  answerBadge,
  clockOf,
  correctionText,
  lessonNews,
  lessonText,
  momentOf,
  placeOf,
  reasonOf,
  sentence,
} from "./words.js";

const RETRY_MS = 3000;

export const zoneNames = () => site.cameras.map((each) => each.zone);
export const dateFields = () => [
  field("From", el("input", { type: "date", name: "from" })),
  field("To", el("input", { type: "date", name: "to" })),
];

export function heading(title, text) {
  return el("div", {}, el("h1", {}, title), el("p.soft", {}, text));
}

export function readOnlyNotice() {
  return (
    !site.session?.can_write &&
    el("p.notice", {}, "You can only look. Sign in with a writing token to change anything.")
  );
}

// A button that only a writing token can press. A double click is one press, even if the list has moved on under it.
export function action(selector, label, work) {
  const onclick = ({ currentTarget: button, detail }) => detail > 1 || whileBusy(button, () => work(button));
  return el(`button${selector}`, { type: "button", onclick, disabled: !site.session?.can_write }, label);
}

export function nameInput(properties) {
  const list = el("datalist", { id: `names-${Math.random()}` });
  async function suggest() {
    const found = await get("people", { search: input.value, limit: 20 }).catch(() => ({ people: [] }));
    render(
      list,
      found.people.map((each) => option(each.person)),
    );
  }
  const attributes = { list: list.id };
  const input = el("input", {
    name: "person",
    autocomplete: "off",
    oninput: suggest,
    onfocus: suggest,
    attributes,
    ...properties,
  });
  return [input, list];
}

export async function teach(lesson) {
  const done = await change("POST", "lessons", { ...lesson, keep_people: true });
  if (done) toast(lessonNews(done.answer));
  return done;
}

// Takes back this lesson, and no other that its track has. With `batch`, also those that one click gave with it.
export async function undo({ track, lesson_id }, batch = false) {
  const done = await change("DELETE", `lessons/${track}`, undefined, { lesson_id, batch, keep_people: true });
  if (done) toast(lessonNews(done.answer));
  return done;
}

export function whoForm(tracks, onTaught) {
  async function submit({ person, isNew }) {
    if (await teach({ tracks, person, new: Boolean(isNew) })) onTaught();
  }
  return form(
    ".stack",
    submit,
    field("Who was it?", nameInput({ required: true })),
    el(
      "label.row",
      {},
      el("input", { type: "checkbox", name: "isNew" }),
      "They are not enrolled yet, and have agreed to be",
    ),
    el("div.row", {}, el("button.primary", { disabled: !site.session?.can_write }, "Teach")),
  );
}

// Where else this walker's visitor was seen. It stays empty for somebody who was seen once.
export function routeOf({ route }, track) {
  function line(pass) {
    const cells = [clockOf(pass.time), placeOf(pass), pass.person ?? "Not named", pass.track === track && "This walk"];
    return { key: pass.track, cells };
  }
  if (route.length < 2) return null;
  const passes = table(["When", "Where", "Who", ""], route.map(line));
  return el("div.stack", { id: "route" }, el("h2", {}, "This visitor's route"), routeChart(route, track), passes);
}

// A past walk, with everything that can be said of it.
export function openWalk(event, onChanged) {
  function finish(done = true) {
    if (!done) return;
    dialog.close();
    onChanged();
  }
  const wrong = async () => finish(await teach({ tracks: [event.track], person: event.person, kind: "not" }));
  function lessonLine(lesson) {
    const takeBack = action("", "Undo", async () => finish(await undo({ ...lesson, track: event.track })));
    return el("div.notice.row.spread", {}, `${lessonText(lesson)}, by ${lesson.by}.`, takeBack);
  }
  const walkAndForm = (walk) => [el("div.films", {}, filmsOf(walk)), whoForm([event.track], finish)];
  const dialog = openDialog(
    `${event.zone}, ${momentOf(event.time)}`,
    row(answerBadge(event), el("span.soft", {}, reasonOf(event)), el("code", {}, event.track)),
    lazyBox("div.stack", `walks/${event.track}`, walkAndForm, "The walk is no longer kept"),
    event.lessons.map(lessonLine),
    correctionsOf(event),
    readOnlyNotice(),
    event.person && row(action(".danger", `That was not ${event.person}`, wrong)),
    event.visitor && lazyBox("div", `visitors/${event.visitor}`, (visitor) => routeOf(visitor, event.track), ""),
  );
}

export const correctionsOf = (event) => event.corrections.map((each) => el("p.small", {}, correctionText(each)));

export const lazyFilm = (path, draw) => lazyBox("span.films", path, draw, "No longer kept");

// A box that fetches its own content, once it is in sight, however often the page is redrawn.
function lazyBox(selector, path, draw, whenGone) {
  const box = el(selector, { key: path, isSelfDrawn: true });
  const say = (text) => render(box, text && el("span.soft.small", { key: text }, text));
  function onFailure(error) {
    say(error.status === NOT_FOUND ? whenGone : `${sentence(error.message)}.${error.mayPass ? " Trying again…" : ""}`);
    if (error.mayPass) setTimeout(fetchIt, RETRY_MS);
  }
  const fetchIt = () => box.isConnected && load(path).then((answer) => render(box, draw(answer)), onFailure);
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((each) => each.isIntersecting)) return;
    observer.disconnect();
    fetchIt();
  });
  setTimeout(() => box.isConnected && observer.observe(box));
  return box;
}

export function problemsOf(health, isShownElsewhere = () => false) {
  const line =
    (tone) =>
    ([part, text]) =>
      el(`p.notice.${tone}`, {}, `${sentence(part)}: ${text}`);
  const problems = Object.entries(health.problems).filter(([part]) => !isShownElsewhere(part));
  return [problems.map(line("bad")), Object.entries(health.notices).map(line("warn"))];
}
