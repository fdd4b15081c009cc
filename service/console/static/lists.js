// Lists that load, refresh and are paged, and whose filters and place come back with the browser's Back.
import { repeat } from "./api.js";
import { el, form, keepFocusNear, render, valuesOf } from "./dom.js";
import { sentence } from "./words.js";

const RETRY_MS = 3000;

const recall = (name) => history.state?.[name];
const remember = (name, value) => history.replaceState({ ...history.state, [name]: value }, "");

// Draws what `fetchIt` gives into `box`, and tries again if it fails. Returns a function that refreshes it.
export function loaded(box, signal, fetchIt, draw, refreshMs = null) {
  let latest = 0;
  async function refresh() {
    const own = ++latest;
    try {
      const answer = await fetchIt();
      if (own !== latest || signal.aborted) return;
      const hadFocus = box.contains(document.activeElement);
      render(box, draw(answer));
      if (hadFocus) keepFocusNear(box);
    } catch (error) {
      if (own !== latest) return;
      const text = `${sentence(error.message)}.${error.mayPass ? " Trying again…" : ""}`;
      render(box, el("p.notice.bad", { key: "failure", role: "alert" }, text));
      if (error.mayPass && !refreshMs) setTimeout(() => signal.aborted || refresh(), RETRY_MS);
    }
  }
  render(box, el("p.empty", { key: "loading" }, "Loading…"));
  if (refreshMs) repeat(signal, refreshMs, refresh);
  else refresh();
  return refresh;
}

export function filterForm(selector, onChange, ...fields) {
  const filters = form(selector, onChange, fields);
  for (const [name, value] of Object.entries(recall("filters") ?? {})) filters.elements[name].value = value;
  filters.oninput = () => {
    remember("filters", valuesOf(filters));
    onChange();
  };
  return filters;
}

function pager(onPrevious, onNext, caption, labels) {
  const button = (onclick, label) => el("button", { onclick, disabled: !onclick }, label);
  if (!onPrevious && !onNext) return null;
  const parts = [button(onPrevious, labels[0]), el("span.soft", {}, caption), button(onNext, labels[1])];
  return el("div.row.spread", {}, parts);
}

// The place in a list that is paged by offset. `onTurn` draws it again.
export class Pages {
  offset = recall("offset") ?? 0;

  constructor(limit, onTurn) {
    Object.assign(this, { limit, onTurn });
  }
  turnTo(offset) {
    remember("offset", (this.offset = offset));
    this.onTurn();
  }
  get query() {
    return { offset: this.offset, limit: this.limit };
  }
  slice(items) {
    return items.slice(this.offset, this.offset + this.limit);
  }
  // A page that has emptied gives way to the last one that has not.
  pager(total) {
    const { offset, limit } = this;
    if (offset > 0 && offset >= total) return this.turnTo(limit * Math.max(Math.ceil(total / limit) - 1, 0));
    const previous = offset > 0 ? () => this.turnTo(offset - limit) : null;
    const next = offset + limit < total ? () => this.turnTo(offset + limit) : null;
    const caption = `${offset + 1} to ${Math.min(offset + limit, total)} of ${total}`;
    return pager(previous, next, caption, ["Previous", "Next"]);
  }
}

// The same, for a list that grows at its head, and so is paged by the last row of the page before.
export class OlderPages {
  #befores = recall("befores") ?? [];

  constructor(limit, onTurn) {
    Object.assign(this, { limit, onTurn });
  }
  turnTo(befores) {
    remember("befores", (this.#befores = befores));
    this.onTurn();
  }
  get isFirst() {
    return !this.#befores.length;
  }
  get query() {
    return { before: this.#befores.at(-1), limit: this.limit };
  }
  pager(rowCount, nextBefore) {
    const newer = this.isFirst ? null : () => this.turnTo(this.#befores.slice(0, -1));
    if (newer && !rowCount) return newer();
    const older = nextBefore ? () => this.turnTo([...this.#befores, nextBefore]) : null;
    return pager(newer, older, `Page ${this.#befores.length + 1}`, ["Newer", "Older"]);
  }
}
