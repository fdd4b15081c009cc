// Names are users' text: they reach the page only through textContent and fillText.
const $ = (id) => document.getElementById(id);
const token = new URLSearchParams(location.search).get("token");
const [GREEN, ORANGE, VIOLET, BLUE, YELLOW] = ["#5ae65a", "#ffaa3c", "#d070d0", "#58a6ff", "#ffe066"];
const ZOOM = 3;
let [walkers, points, selected, shownTracks] = [[], [], null, ""];

async function get(path) {
  const response = await fetch(`api/${path}`, { headers: { Authorization: `Bearer ${token}` } });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

// A hidden tab asks for nothing, so the cameras stop sending.
async function repeat(intervalMs, update) {
  try {
    if (!document.hidden) await update();
  } catch (error) {
    $("state").textContent = `no answer from the service (${error.message})`;
    $("state").className = "";
  }
  setTimeout(repeat, intervalMs, intervalMs, update);
}

const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
const answerOf = (event) => event?.person ?? (event?.verdict === "unknown" ? "unknown" : (event?.reason ?? "watching"));

function fill(table, headings, rows) {
  table.replaceChildren();
  if (rows.length) table.insertRow().append(...headings.map((text) => element("th", text)));
  for (const row of rows) table.insertRow().append(...row.map((text) => element("td", text ?? "")));
}

function outline(pen, corners, colour, alpha = 0) {
  pen.beginPath();
  for (const [x, y] of corners) pen.lineTo(ZOOM * (x + 0.5), ZOOM * (y + 0.5));
  pen.closePath();
  pen.strokeStyle = pen.fillStyle = colour;
  pen.stroke();
  pen.globalAlpha = alpha;
  pen.fill();
  pen.globalAlpha = 1;
}

function drawHead(samples) {
  const pen = $("head").querySelector("canvas").getContext("2d");
  const [[x0, y0], [x1, y1]] = [samples[0], samples.at(-1)];
  const length = Math.hypot(x1 - x0, y1 - y0) || 1;
  const height = samples.reduce((sum, [, , z]) => sum + z, 0) / samples.length;
  pen.clearRect(0, 0, 480, 130);
  const sway = ([x, y]) => ((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) / length;
  for (const [colour, middle, metres] of [[GREEN, 35, ([, , z]) => z - height], [ORANGE, 95, sway]]) {
    pen.beginPath();
    samples.forEach((sample, n) => pen.lineTo((480 * n) / samples.length, middle - 600 * metres(sample)));
    pen.strokeStyle = colour;
    pen.stroke();
  }
  return height;
}

function showWalker(tracks) {
  const track = tracks.find((each) => each.track === selected) ?? tracks[0];
  const key = `${tracks.map((each) => each.track)}/${track?.track}`;
  if (key !== shownTracks) {
    shownTracks = key;
    $("walkers").replaceChildren(...tracks.map((each) => Object.assign(element("button", each.track), {
      onclick: () => (selected = each.track), ariaPressed: each === track,
    })));
  }
  [$("spectrum").hidden, $("head").hidden] = [!track?.spectrum, !track?.head];
  if (track?.spectrum) $("spectrum").querySelector("img").src = `data:image/png;base64,${track.spectrum}`;
  const viewDeg = track?.event?.evidence.silhouette?.view_deg;
  $("facts").textContent = !track ? "Nobody in view." : [
    answerOf(track.event),
    track.event?.score != null && `score ${track.event.score.toFixed(3)}`,
    track.period_s && `stride ${track.period_s.toFixed(2)} s`,
    viewDeg != null && `seen from ${viewDeg}°`,
    track.head && `head at ${drawHead(track.head).toFixed(2)} m`,
    track.spoilt,
  ].filter(Boolean).join(" · ");
}

async function showCamera() {
  const camera = cameras[$("camera").selectedIndex];
  const [view, canvas] = [await get(`view/${encodeURIComponent(camera.name)}`), $("picture")];
  const pen = canvas.getContext("2d");
  if (!view) {
    pen.clearRect(0, 0, canvas.width, canvas.height);
    Object.assign(pen, { fillStyle: ORANGE, font: `${canvas.width / 40}px system-ui` }).fillText("No picture", 30, 60);
    return showWalker([]);
  }
  const image = Object.assign(new Image(), { src: `data:image/jpeg;base64,${view.picture}` });
  await image.decode();
  [canvas.width, canvas.height] = [ZOOM * image.width, ZOOM * image.height];
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  const textPx = canvas.width / 40;
  Object.assign(pen, { lineWidth: canvas.width / 480, font: `${textPx}px system-ui` });
  for (const mask of camera.ignore) outline(pen, mask, VIOLET, 0.3);
  const area = camera.area ?? [[0, 0], [image.width - 1, 0], [image.width - 1, image.height - 1], [0, image.height - 1]];
  outline(pen, area, BLUE);
  pen.fillText(`zone ${camera.zone}`, ZOOM * area[0][0] + textPx / 2, ZOOM * area[0][1] + 1.2 * textPx);
  for (const corners of view.outlines) outline(pen, corners, GREEN);
  outline(pen, points, YELLOW, 0.3);
  for (const [x, y] of points) pen.fillRect(ZOOM * x - 2, ZOOM * y - 2, 7, 7);
  for (const track of view.tracks) {
    track.event = walkers.find((each) => each.camera === camera.name && each.track === track.track)?.event;
    pen.fillStyle = track.event?.person ? GREEN : ORANGE;
    pen.fillText(`${track.track}: ${track.event?.verdict === "insufficient" ? track.spoilt : answerOf(track.event)}`,
      ZOOM * track.box[0], Math.max(ZOOM * track.box[1] - 8, textPx));
  }
  showWalker(view.tracks);
}

async function showState() {
  const live = await get("live");
  walkers = live.walkers;
  $("state").textContent = $("state").className = live.health.state;
  fill($("health"), ["camera", "zone", "state", "fps", "walkers", "dropped"],
    Object.entries(live.health.cameras).map(([name, c]) => [name, c.zone, c.state, c.fps, c.walkers, c.dropped]));
  fill($("problems"), ["part", "problem"], Object.entries(live.health.problems));
  const ends = live.events.map(([, event]) => event).filter((event) => event.phase === "end").reverse();
  fill($("events"), ["time", "zone", "answer", "score"], ends.slice(0, 8).map((event) =>
    [new Date(1000 * event.time).toLocaleTimeString(), event.zone, answerOf(event), event.score?.toFixed(3)]));
}

async function showGallery() {
  const { people, total } = await get("gallery");
  const rows = people.map((each) => [each.person, each.directions.join(", ")]);
  if (total > rows.length) rows.push([`and ${total - rows.length} more`, "see gaitid people list"]);
  fill($("gallery"), ["person", "enrolled walking"], rows);
}

function setPoints(next) {
  points = next;
  $("points").textContent = JSON.stringify(points).replaceAll(",", ", ");
}

const cameras = await get("cameras");
$("camera").append(...cameras.map((camera) => element("option", camera.name)));
$("clear").onclick = $("camera").onchange = () => setPoints([]);
$("picture").onclick = ({ offsetX, offsetY, target }) => {
  const pixelsPerCss = target.width / ZOOM / target.clientWidth;
  setPoints([...points, [Math.floor(offsetX * pixelsPerCss), Math.floor(offsetY * pixelsPerCss)]]);
};
repeat(160, showCamera);
repeat(500, showState);
repeat(5000, showGallery);
