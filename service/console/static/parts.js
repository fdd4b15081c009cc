// Parts that several pages share.
import { change, get, load, site } from "./api.js";
import { el, field, form, openDialog, option, render, table, toast } from "./dom.js";
import { filmsOf } from "./film.js";
import { answerBadge, lessonNews, lessonText, momentOf, reasonOf, sentence } from "./words.js";

const RETRY_MS = 3000;

// Draws what `fetchIt` gives into `box`, and tries again if it fails. Returns a function that refreshes it.
export function loaded(box, signal, fetchIt, draw) {
  let latest = 0;
  async function refresh() {
    const own = ++latest;
    try {
      const answer = await fetchIt();
      if (own === latest) render(box, draw(answer));
    } catch (error) {
      if (own !== latest) return;
      render(box, el("p.notice.bad", { key: "failure" }, `${sentence(error.message)}.`));
      if (!error.status || error.status >= 500) setTimeout(() => signal.aborted || refresh(), RETRY_MS);
    }
  }
  render(box, el("p.empty", { key: "loading" }, "Loading…"));
  refresh();
  return refresh;
}

export function heading(title, text) {
  return el("div", {}, el("h1", {}, title), el("p.soft", {}, text));
}

export function readOnlyNotice() {
  return (
    !site.session?.can_write &&
    el("p.notice", {}, "You can only look. Sign in with a writing token to change anything.")
  );
}

// A button that only a writing token can press. It is held down until its work is done.
export function action(selector, label, work) {
  async function onclick({ currentTarget: button }) {
    button.disabled = true;
    await work(button);
    button.disabled = false;
  }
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

// Takes back exactly this lesson, and no other that its track has, or has had since.
export async function undo({ track, lesson_id }) {
  const done = await change("DELETE", `lessons/${track}`, undefined, { lesson_id, keep_people: true });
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
function routeOf({ visitor, track }) {
  const box = el("div.stack", { id: "route" });
  function row(pass) {
    const where = `${pass.zone} (${pass.cameras.join(", ")})`;
    const when = new Date(1000 * pass.time).toLocaleTimeString();
    const cells = [when, where, pass.direction, pass.person, pass.track === track && "This walk"];
    return { key: pass.track, cells };
  }
  function draw({ route }) {
    if (route.length < 2) return;
    const heads = ["When", "Where", "Going", "Who", ""];
    render(box, [el("h3", {}, "This visitor's route"), table(heads, route.map(row))]);
  }
  load(`visitors/${visitor}`).then(draw, (error) => render(box, el("p.notice", {}, `${sentence(error.message)}.`)));
  return box;
}

// A past walk, with everything that can be said of it.
export async function openWalk(event, onChanged) {
  const [films, teaching] = [el("div.films"), el("div")];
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
  const dialog = openDialog(
    `${event.zone}, ${momentOf(event.time)}`,
    films,
    el("div.row", {}, answerBadge(event), el("span.soft", {}, reasonOf(event)), el("code", {}, event.track)),
    event.lessons.map(lessonLine),
    readOnlyNotice(),
    event.person && el("div.row", {}, action(".danger", `That was not ${event.person}`, wrong)),
    teaching,
    event.visitor && routeOf(event),
  );
  try {
    films.append(...filmsOf(await load(`walks/${event.track}`)));
    teaching.append(whoForm([event.track], finish));
  } catch (error) {
    films.replaceWith(el("p.notice", {}, `${sentence(error.message)}.`));
  }
}

// A box that fetches its own walk, once, however often the page is redrawn.
export function lazyFilm(path, draw) {
  const box = el("span.films", { key: path, isSelfDrawn: true });
  const show = (answer) => box.append(...draw(answer));
  const fail = () => box.append(el("span.soft.small", {}, "No longer kept"));
  setTimeout(() => box.isConnected && load(path).then(show, fail));
  return box;
}
