// How times, answers and counts are worded.
import { badge } from "./dom.js";

const WITHHELD = {
  "too weak": "no close match",
  "too close": "two people match about equally",
  "in use": "that name is on a companion",
  corrected: "like a walker marked as somebody else",
};

export const dateOf = (time) => new Date(1000 * time).toLocaleDateString([], { dateStyle: "medium" });
export const clockOf = (time) => new Date(1000 * time).toLocaleTimeString();
export const momentOf = (time) => `${dateOf(time)}, ${clockOf(time)}`;
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);

// A date field's day begins at midnight where the browser is.
export function midnightOf(day, daysLater = 0) {
  if (!day) return null;
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return date.toISOString();
}

export function answerOf(event) {
  if (event.verdict === "identified") return event.person;
  if (event.verdict === "unknown") return "Unknown";
  return event.phase === "end" ? "No usable walk" : "Watching";
}

export function reasonOf(event) {
  if (event.verdict === "identified") return `score ${event.score.toFixed(3)}`;
  if (event.verdict === "unknown") return WITHHELD[event.withheld] ?? "no close match";
  return event.phase === "end" ? event.reason : "";
}

export function answerBadge(event) {
  return badge({ identified: "good", unknown: "warn", insufficient: "" }[event.verdict], answerOf(event));
}

export function lessonText({ kind, person, walks }) {
  const not = walks ? `Not ${person}` : `Not ${person}, but no walk is kept to learn from`;
  return { is: `Taught as ${person}`, not, waiting: `Said to be ${person}; waiting` }[kind];
}

// What the service's answer to a lesson, or to an undo, says has really happened.
export function lessonNews(changes) {
  const removals = changes.filter((each) => each.removed_person).map(({ person }) => ` ${person} was removed.`);
  return givenNews(changes.filter((each) => each.kind !== "undone")) + removals.join("");
}

function givenNews(given) {
  if (!given.length) return "The lesson was taken back.";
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
