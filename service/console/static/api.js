// Requests to the service. The token is kept by this tab alone, and is sent only in a header.
import { confirmed, toast } from "./dom.js";
import { sentence } from "./words.js";

const READ_TIMEOUT_MS = 4000;
export const SLOW_TIMEOUT_MS = 60000;
const CONFLICT = 409;
export const OUTDATED = 412;
const WOULD_REMOVE_PERSON = 428;

// What main.js last heard. `health` is null whenever the service is not answering.
export const site = { session: null, health: null, cameras: [] };

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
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
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(timeoutMs ?? (method === "GET" ? READ_TIMEOUT_MS : SLOW_TIMEOUT_MS)),
    });
    answer = await response.json();
  } catch {
    throw new Refusal(0, "the service cannot be reached");
  }
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

export const get = (path, query) => request("GET", path, { query });
export const load = (path, query) => request("GET", path, { query, timeoutMs: SLOW_TIMEOUT_MS });

// Makes a change, and says why if it fails. Gives { answer }, or null if nothing was changed.
// What the service holds back until somebody is sure is asked about, and then sent again.
export async function change(method, path, body, query) {
  try {
    return { answer: await request(method, path, { body, query }) };
  } catch (error) {
    const cause = `${sentence(error.message)}.`;
    if (error.status === CONFLICT) {
      const isSure = await confirmed("Is it really them?", cause, "Yes, it is them");
      return isSure ? change(method, path, { ...body, same_person: true }, query) : null;
    }
    if (error.status === WOULD_REMOVE_PERSON) {
      const isSure = await confirmed("Remove this person too?", `${error.message}. This cannot be undone.`, "Remove them");
      const unguarded = (fields) => fields && { ...fields, keep_people: false };
      return isSure ? change(method, path, unguarded(body), unguarded(query)) : null;
    }
    tellOf(error);
    return null;
  }
}

export function tellOf(error) {
  toast(error.status ? sentence(error.message) : "No answer came, so the change may not have been made.");
}

// Until `signal` aborts, whatever fails. A hidden tab asks for nothing, so the cameras stop sending.
export async function repeat(signal, intervalMs, update, onFailure = () => {}) {
  while (!signal.aborted) {
    if (!document.hidden) await update().catch(onFailure);
    await new Promise((resolve) => setTimeout(resolve, intervalMs));
  }
}
