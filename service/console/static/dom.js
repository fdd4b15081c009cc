// Building and updating the page. Names are users' text, so they reach it only as text nodes, never as HTML.

export const byId = (id) => document.getElementById(id);

// el("button.primary", { onclick }, "Save")
export function el(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  const { attributes = {}, ...rest } = properties;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return Object.assign(node, rest);
}

const present = (children) => children.flat(3).filter((child) => child || child === 0);

// Changes only what differs, so that focus and selected text survive. A node with a `key` is never reused for another.
export function render(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const keys = new Set(wanted.map((node) => node.key));
  for (const old of [...parent.childNodes]) if (old.key && !keys.has(old.key)) old.remove();
  wanted.forEach((node, place) => {
    const rest = [...parent.childNodes].slice(place);
    const old = node.key ? rest.find((each) => each.key === node.key) : rest[0];
    const fits = old?.nodeName === node.nodeName && old.key === node.key;
    if (!fits || old !== rest[0]) parent.insertBefore(fits ? old : node, rest[0] ?? null);
    if (fits && old !== node) patch(old, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function patch(old, node) {
  if (old instanceof Text) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  if (old.isSelfDrawn) return;
  if (old.ariaBusy) node.ariaBusy = old.ariaBusy;
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  [old.onclick, old.onsubmit] = [node.onclick, node.onsubmit];
  render(old, [...node.childNodes]);
}

export const field = (label, control) => el("label.field", {}, label, control);
export const badge = (tone, text) => el(`span.badge.${tone}`, { title: text }, text);
export const option = (value, text = value) => el("option", { value }, text);
export const valuesOf = (form) => Object.fromEntries(new FormData(form));

export const row = (...children) => el("div.row", {}, children);

export function choice(name, values, anyText) {
  const options = [...new Set(values)].map((each) => option(...[each].flat()));
  return el("select", { name }, anyText && option("", anyText), options);
}

// One piece of work at a time for each control. It is not disabled meanwhile, as that would take its focus away.
export async function whileBusy(control, work) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await work();
  } finally {
    control.ariaBusy = null;
  }
}

export function form(selector, onSubmit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    whileBusy(event.target, () => onSubmit(valuesOf(event.target)));
  };
  return el(`form${selector}`, { onsubmit }, children);
}

// `rows` are { key, cells }.
export function table(headings, rows, whenEmpty) {
  if (!rows.length) return el("p.empty", {}, whenEmpty);
  const cell = (content, place) => el("td", { attributes: { "data-heading": headings[place] } }, content);
  return el(
    "table",
    {},
    el(
      "thead",
      {},
      el(
        "tr",
        {},
        headings.map((text) => el("th", {}, text)),
      ),
    ),
    el(
      "tbody",
      {},
      rows.map(({ key, cells }) => el("tr", { key }, cells.map(cell))),
    ),
  );
}

const TOAST_MS = 6000;
let toastTimer;

export function toast(text) {
  byId("problem").hidden = true;
  Object.assign(byId("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), TOAST_MS);
}

// In the dialog that is open, or else above the page. It stays until it is dismissed.
export function showProblem(text) {
  const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
  const box = dialog?.querySelector(".problem") ?? byId("problem");
  const dismiss = el("button.quiet", { onclick: () => (box.hidden = true) }, "Dismiss");
  render(box, el("span", {}, text), dismiss);
  box.hidden = false;
  box.scrollIntoView({ block: "nearest" });
}

// What had the focus may have been drawn away. Then the keyboard goes on from `place`, not from the page's top.
export function keepFocusNear(place) {
  if (document.activeElement !== document.body) return;
  place.tabIndex = -1;
  place.focus({ preventScroll: true });
}

export function openDialog(title, ...children) {
  const close = el("button.quiet", { onclick: () => dialog.close() }, "Close");
  const problem = el("div.problem.notice.bad.row.spread", { hidden: true, role: "alert" });
  const body = el("div.stack", {}, el("div.row.spread", {}, el("h2", {}, title), close), problem, children);
  function onclose() {
    dialog.remove();
    keepFocusNear(byId("page"));
  }
  const dialog = el("dialog", { ariaLabel: title, onclose }, body);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function confirmed(title, text, label) {
  return new Promise((resolve) => {
    const agree = el("button.danger", { onclick: () => dialog.close("yes") }, label);
    const dialog = openDialog(title, el("p", {}, text), row(agree));
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}
