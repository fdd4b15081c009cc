import { get, repeat, site } from "../api.js";
import { badge, el, render, toast } from "../dom.js";
import { heightOf, traceOf } from "../film.js";
import { problemsOf } from "../parts.js";
import { labelOf, Picture, whyNoPicture } from "../picture.js";
import { answerBadge, clockOf, counted, dateOf, placeOf, reasonOf, sentence } from "../words.js";

const RECENT_WALKERS = 5;
const MIN_CORNERS = 3;
let chosen = null;

const cameraName = () => (site.cameras.find((each) => each.name === chosen) ?? site.cameras[0])?.name;

export function livePage(page, signal) {
  const [title, points, facts] = [el("h2"), el("code", { id: "points" }, "[]"), el("div.stack", { id: "facts" })];
  const [problems, cameras, recent] = [
    el("div.stack"),
    el("div.tiles", { id: "cameras" }),
    el("ol.feed", { id: "recent" }),
  ];
  const copyButton = el("button", { id: "copy", onclick: copy }, "Copy");
  const picture = new Picture(signal, cameraName, (view) => render(facts, factsOf(view)), showPoints);
  const drawn = () => JSON.parse(sessionStorage.getItem(`mask ${cameraName()}`) ?? "[]");

  function showPoints(corners) {
    picture.points = corners;
    sessionStorage.setItem(`mask ${cameraName()}`, JSON.stringify(corners));
    render(points, JSON.stringify(corners).replaceAll(",", ", "));
    copyButton.disabled = corners.length < MIN_CORNERS;
  }
  async function copy() {
    getSelection().selectAllChildren(points);
    await navigator.clipboard.writeText(points.textContent);
    toast("Copied. Paste it after ignore: or area: in the config, then run gaitid reload.");
  }
  function choose(name) {
    chosen = name;
    showPoints(drawn());
    showHealth();
    title.scrollIntoView({ block: "nearest" });
  }
  async function showHealth() {
    render(title, cameraName());
    render(
      cameras,
      site.cameras.map((camera) => cameraTile(camera, choose)),
    );
    render(problems, site.health ? healthLines(site.health) : []);
  }
  async function showRecent() {
    const { events } = await get("events", { phase: "end", limit: RECENT_WALKERS });
    render(recent, events.length ? events.map(recentWalker) : el("li.soft", {}, "Nobody has walked by yet."));
  }

  page.append(
    el(
      "div.columns",
      {},
      el(
        "section.card.stack",
        {},
        title,
        picture.canvas,
        el("p.soft.small", {}, "To outline a mask, click its corners, or use the arrow keys and Enter."),
        el("div.row", {}, points, copyButton, el("button", { onclick: () => showPoints([]) }, "Clear")),
      ),
      el(
        "div.stack",
        {},
        el("section.card.stack", {}, el("h2", {}, "In view"), facts),
        el(
          "section.card",
          {},
          el("div.row.spread", {}, el("h2", {}, "Latest walkers"), el("a", { href: "#history" }, "History")),
          recent,
        ),
      ),
    ),
    el("h2", {}, "Cameras"),
    cameras,
    problems,
  );
  showPoints(drawn());
  repeat(signal, 500, showHealth);
  repeat(signal, 1000, showRecent);
}

function factsOf(view) {
  if (!view) return el("p.soft", {}, `${whyNoPicture(cameraName())}, so it is not known who is there.`);
  if (view.tracks.length) return view.tracks.map(walkerFacts);
  const figures = view.outlines.length;
  return el(
    "p.soft",
    {},
    figures ? `${counted(figures, "figure")} outlined, but not yet followed as a walker.` : "Nobody in view.",
  );
}

function walkerFacts(track) {
  const viewDeg = track.event?.evidence.silhouette?.view_deg;
  const facts = [
    track.event && reasonOf(track.event),
    track.period_s && `stride ${track.period_s.toFixed(2)} s`,
    viewDeg !== undefined && `seen from ${viewDeg}°`,
    track.head && `head at ${heightOf(track.head).toFixed(2)} m`,
  ];
  const alt = "The mean shape, the difference between left and right, and the motion of each step";
  return el(
    "div.stack",
    { key: track.track },
    el(
      "p",
      {},
      badge(track.event?.person ? "good" : "warn", labelOf(track)),
      " ",
      el("span.soft", {}, facts.filter(Boolean).join(" · ")),
    ),
    el(
      "div.row",
      {},
      track.spectrum && el("img", { src: `data:image/png;base64,${track.spectrum}`, alt, title: alt }),
      track.head && Object.assign(traceOf(track.head), { key: String(track.head.at(-1)) }),
    ),
  );
}

function recentWalker(event) {
  return el(
    "li",
    { key: event.seq },
    el("span", {}, answerBadge(event), el("p.soft.small", {}, placeOf(event))),
    el("span.soft.small", {}, `${clockOf(event.time)}, ${dateOf(event.time)}`, el("br"), reasonOf(event)),
  );
}

function cameraTile({ name, zone }, choose) {
  const camera = site.health?.cameras[name];
  const problem = site.health?.problems[`camera ${name}`];
  const tone = problem ? "bad" : camera?.state === "ok" ? "good" : "";
  const state = !camera ? "Not known" : problem && camera.state === "ok" ? "Sees badly" : sentence(camera.state);
  const usable = camera?.usable ?? null;
  return el(
    `button.camera.${tone}`,
    { key: name, onclick: () => choose(name), attributes: { "aria-pressed": name === cameraName() } },
    el("span.row.spread", {}, el("strong.name", {}, name), badge(tone, state === "Ok" ? "Working" : state)),
    el("span.soft.small", {}, `Zone ${zone}`, camera && ` · ${camera.fps} fps · ${camera.dropped} dropped`),
    problem && el("span.small", {}, sentence(problem)),
    usable !== null && el("meter", { value: usable, low: 0.5, optimum: 1 }),
    camera &&
      el("span.soft.small", {}, usable === null ? "No walkers yet" : `${Math.round(100 * usable)}% of walkers usable`),
    camera && el("span.soft.small", {}, `Has learnt from ${counted(camera.learnt ?? 0, "passing walker")}`),
  );
}

// A camera's problem is on its tile.
function healthLines(health) {
  const output = ([name, { behind }]) => el("p.notice", {}, `${sentence(name)}: ${counted(behind, "event")} behind`);
  return [problemsOf(health, (part) => part.startsWith("camera ")), Object.entries(health.outputs).map(output)];
}
