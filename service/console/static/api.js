// Requests to the service. The token is kept by this tab alone, and is sent only in a header.
import { confirmed, showProblem } from "./dom.js";
import { sentence } from "./words.js";

const READ_TIMEOUT_MS = 4000;
const SLOW_TIMEOUT_MS = 60000;
export const FILE_TIMEOUT_MS = 1800000;
const CONFLICT = 409;
export const NOT_FOUND = 404;
export const OUTDATED = 412;
const WOULD_REMOVE_PERSON = 428;

// What main.js last heard. `health` is null whenever the service is not answering.
export const site = { session: null, health: null, cameras: [] };

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
  get mayPass() {
    return !this.status || this.status >= 500;
  }
}

export const useToken = (token) => sessionStorage.setItem("token", token);

export async function request(method, path, { query = {}, body, timeoutMs, token } = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  let response, answer;
  try {
    response = await fetch(`api/v1/${path}?${new URLSearchParams(given)}`, {
      method,
      headers: { Authorization: `Bearer ${encodeURIComponent(token ?? sessionStorage.getItem("token"))}` },
      body: body instanceof File ? body : body && JSON.stringify(body),
      signal: AbortSignal.timeout(timeoutMs ?? (method === "GET" ? READ_TIMEOUT_MS : SLOW_TIMEOUT_MS)),
    });
    // A proxy in between refuses in its own words, which are no JSON.
    answer = await response.json().catch((error) => (response.ok ? Promise.reject(error) : {}));
  } catch {
    throw new Refusal(0, "the service cannot be reached");
  }
  if (!response.ok) throw new Refusal(response.status, answer.error ?? `the answer was ${response.status}`);
  return answer;
}

export const get = (path, query) => request("GET", path, { query });
export const load = (path, query) => request("GET", path, { query, timeoutMs: SLOW_TIMEOUT_MS });

// What the service holds back until somebody is sure is asked about, and then sent again. False if they are not.
export async function insisting(method, path, { body, query, timeoutMs = SLOW_TIMEOUT_MS }) {
  try {
    return await request(method, path, { body, query, timeoutMs });
  } catch (error) {
    if (error.status === CONFLICT) {
      const isSure = await confirmed("Is it really them?", `${sentence(error.message)}.`, "Yes, it is them");
      return isSure && insisting(method, path, { body: { ...body, same_person: true }, query });
    }
    if (error.status === WOULD_REMOVE_PERSON) {
      const isSure = await confirmed(
        "Remove this person too?",
        `${error.message}. This cannot be undone.`,
        "Remove them",
      );
      const unguarded = (fields) => fields && { ...fields, keep_people: false };
      return isSure && insisting(method, path, { body: unguarded(body), query: unguarded(query) });
    }
    throw error;
  }
}

// Makes a change, and says why if it fails. Gives { answer }, or null if nothing was changed.
export async function change(method, path, body, query, timeoutMs) {
  try {
    const answer = await insisting(method, path, { body, query, timeoutMs });
    return answer === false ? null : { answer };
  } catch (error) {
    tellOf(error);
    return null;
  }
}

export function tellOf(error) {
  const lost = "No answer came, so the change may or may not have been made. It is safe to try again.";
  showProblem(error.status ? `${sentence(error.message)}.` : lost);
}

// Until `signal` aborts, whatever fails. A hidden tab asks for nothing, so the cameras stop sending.
export async function repeat(signal, intervalMs, update, onFailure = () => {}) {
  while (!signal.aborted) {
    if (!document.hidden) await update().catch(onFailure);
    await new Promise((resolve) => setTimeout(resolve, intervalMs));
  }
}
