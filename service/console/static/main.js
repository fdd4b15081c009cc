// The frame round the pages: signing in, the service's state, and which page is shown.
import { get, repeat, request, site, useToken } from "./api.js";
import { byId, el, field, form, openDialog, render } from "./dom.js";
import { accuracyPage } from "./pages/accuracy.js";
import { alertPage, alertsPage } from "./pages/alerts.js";
import { enrolPage } from "./pages/enrol.js";
import { historyPage } from "./pages/history.js";
import { livePage } from "./pages/live.js";
import { peoplePage } from "./pages/people.js";
import { personPage } from "./pages/person.js";
import { presencePage } from "./pages/presence.js";
import { reviewPage } from "./pages/review.js";
import { problemsOf } from "./parts.js";
import { counted, sentence, useTimeZone } from "./words.js";

const PAGES = {
  live: livePage,
  alerts: (page, signal, id) => (id ? alertPage : alertsPage)(page, signal, id),
  history: historyPage,
  review: reviewPage,
  people: (page, signal, id) => (id ? personPage : peoplePage)(page, signal, id),
  enrol: enrolPage,
  presence: presencePage,
  accuracy: accuracyPage,
};
const UNAUTHORISED = 401;
const COUNTED_ALERTS = 9;
let leaving = new AbortController();
let isSignInShown = false;

function newPage(...children) {
  leaving.abort();
  leaving = new AbortController();
  const page = el("main", { id: "page" }, children);
  byId("page").replaceWith(page);
  byId("problem").hidden = true;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  return page;
}

function showPage() {
  if (!site.session) return;
  const [wanted, id] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(PAGES, wanted) ? wanted : "live";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  isSignInShown = false;
  PAGES[name](newPage(), leaving.signal, id);
}

function signInForm() {
  const problem = el("p.notice.bad", { hidden: true, role: "alert" });
  async function signIn({ token }) {
    try {
      const session = await request("GET", "session", { token: token.trim() });
      useToken(token.trim());
      await adopt(session);
      showPage();
    } catch (error) {
      Object.assign(problem, { textContent: `${sentence(error.message)}.`, hidden: false });
    }
  }
  return form(
    ".stack",
    signIn,
    el(
      "p.soft",
      {},
      "To teach, enrol or remove people, paste a token from ",
      el("code", {}, "gaitid tokens add NAME --write"),
      ".",
    ),
    field("Token", el("input", { name: "token", type: "password", required: true, autocomplete: "off" })),
    problem,
    el("div.row", {}, el("button.primary", {}, "Sign in")),
  );
}

function showState(tone, text, alarm = "") {
  byId("state").className = `badge ${tone}`;
  render(byId("state"), text);
  render(byId("alarm"), alarm);
  byId("alarm").hidden = !alarm;
  render(byId("account"), site.session?.can_write ? site.session.name : "Sign in");
}

// No page is drawn before both are known.
async function adopt(session) {
  [site.session, site.cameras] = [session, await get("cameras")];
  useTimeZone(session.time_zone);
}

async function followService() {
  const [before, token] = [site.session, sessionStorage.getItem("token")];
  const session = await get("session");
  if (token !== sessionStorage.getItem("token")) return; // somebody has signed in meanwhile
  await adopt(session);
  if (!before) showPage();
  site.health = await get("health");
  const problems = Object.keys(site.health.problems).length;
  showState(problems ? "bad" : "good", problems ? counted(problems, "problem") : "All well");
}

async function countOpenAlerts() {
  const query = { state: "open", limit: COUNTED_ALERTS };
  const { alerts, before } = site.session?.rules.length ? await get("alerts", query) : { alerts: [] };
  Object.assign(byId("open-alerts"), { textContent: `${alerts.length}${before ? "+" : ""}`, hidden: !alerts.length });
}

function openProblems() {
  const lines = site.health ? problemsOf(site.health).flat() : [el("p", {}, byId("alarm").textContent || "Not known.")];
  openDialog("The service's health", lines.length ? lines : el("p", {}, "All is well."));
}

function showFailure(error) {
  site.health = null;
  if (error.status !== UNAUTHORISED) {
    showState("bad", "No answer", `${sentence(error.message)}. Trying again…`);
    return;
  }
  site.session = null;
  const wasRefused = sessionStorage.getItem("token");
  showState("warn", "Signed out", wasRefused ? "This token has been replaced or revoked. Sign in with another." : "");
  if (isSignInShown) return;
  const hint = el(
    "p.soft",
    {},
    "Or, just to look, open the address that ",
    el("code", {}, "gaitid console"),
    " prints.",
  );
  newPage(el("section.card.stack.narrow", {}, el("h1", {}, "Sign in"), signInForm(), hint));
  isSignInShown = true;
}

function signOut() {
  sessionStorage.removeItem("token");
  location.reload();
}

const inAddress = new URLSearchParams(location.search).get("token");
if (inAddress) {
  history.replaceState(null, "", location.pathname + location.hash);
  // A writing token does not belong in an address, so one that comes so is not taken.
  const session = await request("GET", "session", { token: inAddress }).catch(() => null);
  if (!session?.can_write) useToken(inAddress);
}
byId("account").onclick = () =>
  site.session?.can_write
    ? openDialog(`Signed in as ${site.session.name}`, el("div.row", {}, el("button", { onclick: signOut }, "Sign out")))
    : openDialog("Sign in", signInForm());
byId("state").onclick = openProblems;
addEventListener("hashchange", showPage);
repeat(new AbortController().signal, 1000, followService, showFailure);
repeat(new AbortController().signal, 2000, countOpenAlerts);
