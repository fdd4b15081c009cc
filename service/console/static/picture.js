// A camera's live picture, with its masks, outlines and labels, and a polygon that the operator draws on it.
import { get, repeat, site } from "./api.js";
import { el } from "./dom.js";
import { answerOf, sentence } from "./words.js";

const COLOURS = {
  named: "#7fe0a0",
  other: "#ffc770",
  ignore: "#d78cf0",
  area: "#6cb6ff",
  drawn: "#fff066",
  label: "#0d1116",
};
const INTERVAL_MS = 160;
const FONT_PX = 14;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function labelOf(track) {
  if (track.event && track.event.verdict !== "insufficient") return answerOf(track.event);
  return track.spoilt ? sentence(track.spoilt) : "Watching";
}

export function whyNoPicture(name) {
  const camera = site.health?.cameras[name];
  if (!camera) return "The service is not answering";
  if (camera.state === "ok") return "Waiting for a picture";
  return sentence(camera.state) + (camera.detail ? `: ${camera.detail}` : "");
}

export class Picture {
  points = [];
  #size = [320, 240];
  #cursor = null;

  // `onView` is given each view, or null. With `onPoints`, the picture can be drawn on.
  constructor(signal, cameraName, onView = () => {}, onPoints = null) {
    this.canvas = el("canvas", {
      id: "picture",
      width: 640,
      height: 480,
      role: "img",
      ariaLabel: "The camera's picture",
    });
    if (onPoints) this.#listen(onPoints);
    const show = (camera, view, image) => {
      this.#draw(camera, view, image);
      onView(view);
    };
    const update = async () => {
      const camera = site.cameras.find((each) => each.name === cameraName());
      const view = site.health && camera ? await get(`cameras/${encodeURIComponent(camera.name)}/view`) : null;
      const image = view && el("img", { src: `data:image/jpeg;base64,${view.picture}` });
      await image?.decode();
      show(camera, view, image);
    };
    repeat(signal, INTERVAL_MS, update, () => show(null, null));
  }

  #listen(onPoints) {
    const ariaLabel = "The camera's picture. Arrow keys move, Enter adds a corner, and Backspace takes one back.";
    Object.assign(this.canvas, { tabIndex: 0, role: "application", ariaLabel });
    const set = (points) => onPoints((this.points = points));
    this.canvas.onclick = ({ offsetX, offsetY }) => {
      const scale = this.#size[0] / this.canvas.clientWidth;
      set([...this.points, [Math.floor(offsetX * scale), Math.floor(offsetY * scale)]]);
    };
    this.canvas.onblur = () => (this.#cursor = null);
    this.canvas.onkeydown = (event) => {
      const cursor = this.#cursor ?? this.#size.map((side) => Math.floor(side / 2));
      const step = event.shiftKey ? 1 : Math.ceil(this.#size[0] / 32);
      const moved = (side, axis) => Math.min(Math.max(cursor[axis] + step * ARROWS[event.key][axis], 0), side - 1);
      if (event.key in ARROWS) this.#cursor = this.#size.map(moved);
      else if (event.key === "Enter" || event.key === " ") set([...this.points, cursor]);
      else if (event.key === "Backspace") set(this.points.slice(0, -1));
      else return;
      event.preventDefault();
    };
  }

  #draw(camera, view, image) {
    const { canvas } = this;
    const [width, height] = (this.#size = view?.size ?? this.#size);
    const shown = { width: canvas.clientWidth, height: (canvas.clientWidth * height) / width };
    [canvas.width, canvas.height] = [devicePixelRatio * shown.width || 640, devicePixelRatio * shown.height || 480];
    const pen = new Pen(canvas.getContext("2d"), shown, shown.width / width);
    if (!view) return pen.label(whyNoPicture(camera?.name), [0, 0], COLOURS.other);
    pen.context.drawImage(image, 0, 0, shown.width, shown.height);
    for (const mask of camera.ignore) pen.polygon(mask, COLOURS.ignore, 0.3);
    if (camera.area) pen.polygon(camera.area, COLOURS.area);
    for (const corners of view.outlines) pen.polygon(corners, COLOURS.named);
    pen.polygon(this.points, COLOURS.drawn, 0.3);
    for (const point of [...this.points, this.#cursor].filter(Boolean)) pen.dot(point, COLOURS.drawn);
    for (const track of view.tracks)
      pen.label(labelOf(track), track.box, COLOURS[track.event?.person ? "named" : "other"]);
  }
}

// Takes places in the camera's pixels, and draws in the page's.
class Pen {
  constructor(context, shown, scale) {
    Object.assign(this, { context, shown, scale, labels: [] });
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { lineWidth: 2, font: `600 ${FONT_PX}px system-ui`, textBaseline: "middle" });
  }

  polygon(corners, colour, opacity = 0) {
    const { context, scale } = this;
    context.beginPath();
    for (const [x, y] of corners) context.lineTo(scale * (x + 0.5), scale * (y + 0.5));
    context.closePath();
    context.strokeStyle = context.fillStyle = colour;
    context.stroke();
    context.globalAlpha = opacity;
    context.fill();
    context.globalAlpha = 1;
  }

  dot([x, y], colour) {
    this.context.fillStyle = colour;
    this.context.fillRect(this.scale * (x + 0.5) - 4, this.scale * (y + 0.5) - 4, 8, 8);
  }

  // Above this corner, but always inside the picture, and clear of other labels.
  label(text, [x, y], colour) {
    const { context, shown, scale } = this;
    const [margin, height] = [6, 1.7 * FONT_PX];
    const width = Math.min(context.measureText(text).width + 2 * margin, shown.width - 2 * margin);
    const left = Math.max(margin, Math.min(scale * x, shown.width - width - margin));
    let top = Math.max(margin, scale * y - height - margin);
    const isUnder = (other) => left < other.right && other.left < left + width && Math.abs(other.top - top) < height;
    while (this.labels.some(isUnder)) top += height + 1;
    this.labels.push({ left, right: left + width, top });
    context.beginPath();
    context.roundRect(left, top, width, height, 5);
    context.fillStyle = colour;
    context.fill();
    context.fillStyle = COLOURS.label;
    context.fillText(text, left + margin, top + height / 2, width - 2 * margin);
  }
}
