// Charts, as SVG that is sized in shares of its box. So text keeps its size on any screen.
import { el } from "./dom.js";
import { clockOf, percentOf } from "./words.js";

const [LANE_PX, BAR_PX, DOT_PX] = [40, 14, 6];
const EDGE_SHARE = 0.04; // so that the first and last dots are whole

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const across = (share) => `${(100 * Math.min(share, 1)).toFixed(2)}%`;

// A bar for each [label, { share, interval, count, of }], from 0 to `full`. `aim` is marked by a dashed line.
export function barChart(rows, { full = 1, aim = null } = {}) {
  const upright = (kind, share) => shape("line", { class: kind, x1: across(share), x2: across(share), y2: BAR_PX });
  function bar({ share, interval }) {
    const [low, high] = (interval ?? []).map((each) => each / full);
    const middle = BAR_PX / 2;
    return shape(
      "svg",
      { height: BAR_PX, "aria-hidden": true },
      shape("rect", { class: "trough", width: "100%", height: BAR_PX, rx: 3 }),
      share !== null && shape("rect", { class: "bar", width: across(share / full), height: BAR_PX, rx: 3 }),
      interval && shape("line", { class: "interval", x1: across(low), x2: across(high), y1: middle, y2: middle }),
      interval && [upright("interval", low), upright("interval", high)],
      aim && upright("aim", aim / full),
    );
  }
  function caption({ share, interval, count, of }) {
    if (share === null) return "not known yet";
    const range = interval ? ` (${interval.map(percentOf).join(" to ")})` : "";
    return `${percentOf(share)}${range}${of ? `, ${count} of ${of}` : ""}`;
  }
  const line = ([label, figure]) =>
    el(
      "div",
      {},
      el("div.row.spread.small", {}, el("span.name", {}, label), el("span.soft", {}, caption(figure))),
      bar(figure),
    );
  return el("div.chart.stack", {}, rows.map(line));
}

// A lane for each zone, with the passes joined in order of time. The pass `ownTrack` is ringed.
export function routeChart(route, ownTrack) {
  const zones = [...new Set(route.map((each) => each.zone))];
  const [first, last] = [route[0].time, route.at(-1).time];
  const x = ({ time }) => across(EDGE_SHARE + ((1 - 2 * EDGE_SHARE) * (time - first)) / (last - first || 1));
  const y = (zone) => LANE_PX * (zones.indexOf(zone) + 1) - 2 * DOT_PX;
  const lane = (zone) => [
    shape("text", { y: y(zone) - 2 * DOT_PX }, zone),
    shape("line", { class: "lane", x2: "100%", y1: y(zone), y2: y(zone) }),
  ];
  const step = (to, place) => {
    const from = route[place];
    return shape("line", { class: "step", x1: x(from), y1: y(from.zone), x2: x(to), y2: y(to.zone) });
  };
  const dot = (pass) => {
    const kind = `${pass.person ? "good" : "warn"} ${pass.track === ownTrack ? "own" : ""}`;
    return shape("circle", { class: kind, cx: x(pass), cy: y(pass.zone), r: DOT_PX });
  };
  const size = { height: LANE_PX * zones.length, role: "img", "aria-label": `Through ${zones.join(", ")}` };
  return el(
    "div.chart",
    {},
    shape("svg", size, zones.flatMap(lane), route.slice(1).map(step), route.map(dot)),
    el("div.row.spread.soft.small", {}, el("span", {}, clockOf(first)), el("span", {}, clockOf(last))),
  );
}
