// How times, answers and counts are worded.
import { badge } from "./dom.js";

const DAY_MS = 86400000;
const WITHHELD = {
  "too weak": "no close match",
  "too close": "two people match about equally",
  "in use": "that name is on a companion",
  corrected: "like a walker marked as somebody else",
};

// Every time is the site's, wherever the browser is, since its days and the hours of its rules are.
let timeZone;
export const useTimeZone = (name) => (timeZone = name);

export const dateOf = (time) => new Date(1000 * time).toLocaleDateString([], { dateStyle: "medium", timeZone });
export const clockOf = (time) => new Date(1000 * time).toLocaleTimeString([], { timeZone });
export const momentOf = (time) => `${dateOf(time)}, ${clockOf(time)}`;
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);

export const percentOf = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;

export const placeOf = ({ zone, cameras, direction }) =>
  `${zone} (${cameras.join(", ")})${direction ? `, going ${direction}` : ""}`;

// From two date fields, with both days included. The service reads a bare date as its own midnight.
export function periodOf({ from, to }) {
  const dayAfter = to && new Date(Date.parse(to) + DAY_MS).toISOString().slice(0, 10);
  return { from, to: dayAfter };
}

export function answerOf(event) {
  if (event.verdict === "identified") return event.person;
  if (event.verdict === "unknown") return "Unknown";
  return event.phase === "end" ? "No usable walk" : "Watching";
}

export function reasonOf(event) {
  if (event.verdict === "identified") return `score ${scoreText(event.score)}`;
  if (event.verdict === "unknown") return WITHHELD[event.withheld] ?? "no close match";
  return event.phase === "end" ? event.reason : "";
}

export function answerBadge(event) {
  const denies = ({ kind, person }) =>
    kind === "is" ? person !== event.person : kind === "not" && person === event.person;
  if (event.person && event.lessons?.some(denies)) return badge("bad", `${event.person}: wrong`);
  return badge({ identified: "good", unknown: "warn", insufficient: "" }[event.verdict], answerOf(event));
}

export function lessonText({ kind, person, walks }) {
  const not = walks ? `Not ${person}` : `Not ${person}, but no walk is kept to learn from`;
  return { is: `Taught as ${person}`, not, waiting: `Said to be ${person}; waiting` }[kind];
}

export function correctionText({ change, person, by, time }) {
  const what = { is: `Taught as ${person}`, not: `Marked as not ${person}`, undone: `Undone: the lesson on ${person}` };
  return `${what[change]}${by ? `, by ${by}` : ""}, ${momentOf(time)}`;
}

// What the service's answer to a lesson, or to an undo, says has really happened.
export function lessonNews(changes) {
  const removals = changes.filter((each) => each.removed_person).map(({ person }) => ` ${person} was removed.`);
  const given = changes.filter((each) => each.kind !== "undone");
  return (given.length ? givenNews(given) : `Took back ${counted(changes.length, "lesson")}.`) + removals.join("");
}

function givenNews(given) {
  const [{ kind, person }] = given;
  const fresh = given.filter((each) => !each.repeated);
  if (!fresh.length) return "That was known already, so nothing was added.";
  if (kind === "is") return `Taught ${counted(fresh.length, "walk")} as ${person}.`;
  if (fresh.every((each) => each.walks)) return `Marked as not ${person}.`;
  return `The history is corrected, but the walk is no longer kept, so this walker may be named ${person} again.`;
}

export function removalNews({ wiped, copies }) {
  const erased = wiped
    ? "Removed."
    : "No longer used, but not yet wiped from the disk: the store is being read, or the disk is full.";
  return copies.length ? `${erased} Still held by ${counted(copies.length, "backup")}: ${copies.join(", ")}` : erased;
}

/** Rounded down, so that none looks enough for a name when it is not. */
export const scoreText = (score) => score.toFixed(5).slice(0, -3);
