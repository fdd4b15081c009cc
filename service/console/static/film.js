// Shows a walk: its silhouette in motion, or the rise and sway of its head.
import { el } from "./dom.js";

const [WIDTH, HEIGHT] = [44, 64];
const [TRACE_WIDTH, TRACE_HEIGHT, PIXELS_PER_M] = [400, 192, 700];
const isStill = matchMedia("(prefers-reduced-motion: reduce)");

export function filmsOf({ films, snapshot }) {
  const picture = snapshot && el("img", { src: `data:image/jpeg;base64,${snapshot}`, alt: "A snapshot of the walker" });
  return [...films.map(filmOf), picture].filter(Boolean);
}

export function filmOf(film) {
  if (!film.strip) return traceOf(film.head_m);
  const label = `The walker's silhouette, from ${film.camera}`;
  const canvas = el("canvas.film", { width: WIDTH, height: HEIGHT, role: "img", ariaLabel: label });
  const strip = el("img", { src: `data:image/png;base64,${film.strip}` });
  function draw(timeMs) {
    const phase = isStill.matches ? 0 : (timeMs / 1000 / film.period_s) % 1;
    canvas.getContext("2d").drawImage(strip, -WIDTH * Math.floor((phase * strip.width) / WIDTH), 0);
    if (canvas.isConnected) requestAnimationFrame(draw);
  }
  strip.onload = () => requestAnimationFrame(draw);
  return canvas;
}

export const heightOf = (samples) => samples.reduce((sum, [, , z]) => sum + z, 0) / samples.length;

export function traceOf(samples) {
  const title = "The head's rise (green) and sway (orange) along the walk";
  const canvas = el("canvas.trace", { width: TRACE_WIDTH, height: TRACE_HEIGHT, role: "img", title });
  const [[x0, y0], [x1, y1], height] = [samples[0], samples.at(-1), heightOf(samples)];
  const length = Math.hypot(x1 - x0, y1 - y0) || 1;
  const rise = ([, , z]) => z - height;
  const sway = ([x, y]) => ((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) / length;
  const pen = Object.assign(canvas.getContext("2d"), { lineWidth: 3 });
  for (const [colour, share, metresOf] of [
    ["#7fe0a0", 0.28, rise],
    ["#ffc770", 0.72, sway],
  ]) {
    const largestM = Math.max(...samples.map((each) => Math.abs(metresOf(each))));
    const pixelsPerM = Math.min(PIXELS_PER_M, TRACE_HEIGHT / 4 / largestM);
    pen.beginPath();
    for (const [place, sample] of samples.entries()) {
      pen.lineTo((TRACE_WIDTH * place) / samples.length, share * TRACE_HEIGHT - pixelsPerM * metresOf(sample));
    }
    pen.strokeStyle = colour;
    pen.stroke();
  }
  return canvas;
}
