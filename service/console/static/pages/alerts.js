import { change, load, site } from "../api.js";
import { badge, choice, el, field, row, table, valuesOf } from "../dom.js";
import { filterForm, loaded, OlderPages } from "../lists.js";
import { action, dateFields, heading, readOnlyNotice, routeOf } from "../parts.js";
import { momentOf, periodOf, placeOf, sentence } from "../words.js";

const PAGE_SIZE = 25;
const REFRESH_MS = 2000;
const TONES = { open: "bad", acknowledged: "good", withdrawn: "" };

const whoOf = ({ person, verdict }) => person ?? (verdict === "insufficient" ? "No usable walk" : "Unknown");
const stateBadge = ({ state }) => badge(TONES[state], sentence(state));

function acknowledgeButton({ id, state }, refresh) {
  const acknowledge = async () => (await change("POST", `alerts/${id}/ack`)) && refresh();
  return state === "open" && action("", "Acknowledge", acknowledge);
}

export function alertsPage(page, signal) {
  const pages = new OlderPages(PAGE_SIZE, () => refresh());
  const states = Object.keys(TONES).map((each) => [each, sentence(each)]);
  const filters = filterForm(
    ".card.fields",
    () => pages.turnTo([]),
    dateFields(),
    field("Rule", choice("rule", site.session.rules, "Any")),
    field("State", choice("state", states, "Any")),
  );
  const list = el("section.card.stack", { id: "alerts" });

  function fetchPage() {
    const values = valuesOf(filters);
    return load("alerts", { ...values, ...periodOf(values), ...pages.query });
  }
  function line(alert) {
    const link = el("a", { href: `#alerts/${alert.id}` }, alert.rule);
    const state = [stateBadge(alert), alert.acknowledged_by && el("p.soft.small", {}, `by ${alert.acknowledged_by}`)];
    const cells = [momentOf(alert.time), link, placeOf(alert), whoOf(alert), state, acknowledgeButton(alert, refresh)];
    return { key: alert.id, cells };
  }
  function draw({ alerts, before }) {
    const none = site.session.rules.length ? "No alert fits these filters." : "The config has no rules under alerts.";
    return [
      table(["When", "Rule", "Where", "Who", "State", ""], alerts.map(line), none),
      pages.pager(alerts.length, before),
    ];
  }

  page.append(heading("Alerts", "Each time that a rule selected a walker."), filters, list);
  const refresh = loaded(list, signal, fetchPage, draw, REFRESH_MS);
}

export function alertPage(page, signal, id) {
  async function fetchBoth() {
    const alert = await load(`alerts/${encodeURIComponent(id)}`);
    // They have no route until their first pass has ended.
    return [alert, await load(`visitors/${alert.visitor}`).catch(() => ({ route: [] }))];
  }
  function draw([alert, visitor]) {
    const { snapshot, recorder_url: href } = alert;
    const picture = snapshot && el("img.snapshot", { src: `data:image/jpeg;base64,${snapshot}`, alt: "The walker" });
    const facts = [
      row(stateBadge(alert), el("strong.name", {}, whoOf(alert))),
      alert.acknowledged && el("p", {}, `Acknowledged by ${alert.acknowledged_by}, ${momentOf(alert.acknowledged)}.`),
      alert.withdrawn && el("p", {}, `Withdrawn on ${momentOf(alert.withdrawn)}, as the name was corrected.`),
      picture,
      row(acknowledgeButton(alert, refresh), href && el("a", { href, target: "_blank" }, "Open in the recorder")),
      routeOf(visitor, alert.track),
    ];
    return [
      heading(alert.rule, `${placeOf(alert)}, ${momentOf(alert.time)}`),
      readOnlyNotice(),
      el("section.card.stack", { id: "alert", key: "alert" }, facts),
    ];
  }
  const refresh = loaded(page, signal, fetchBoth, draw, REFRESH_MS);
}
