// Calls to the REST API. A failure is an Error whose message can be shown as it is.

import { fill, h } from "./dom.js";
import { plain } from "./messages.js";
import { go, prefixed } from "./prefix.js";

const SLOW_SECONDS = 4;
const LOST_SECONDS = 30;
const slowCalls = new Set();
const unansweredKeys = new Map();

/** An address, with its query. Empty values are left out. */
export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/**
 * `body` is a Blob, which is sent as it is, or an object, which is sent as JSON. A call is given up
 * after a while, unless it is `long`, as one that sends or reads a whole file may be. A reply that is
 * not JSON comes as its `text` and `headers`.
 */
export async function call(method, path, body, { headers, long = body instanceof Blob } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const request = isJson
    ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers } }
    : { body, headers };
  const [response, text] = await exchange(path, { method, ...request }, long);
  const { status } = response;
  const hasJson = response.headers.get("Content-Type")?.includes("json");
  const reply = hasJson ? JSON.parse(text, keepLongIntegers) : null;
  if (response.ok) return reply ?? { text, headers: response.headers };
  // The session has ended, so the server now answers this page's address with the sign-in form.
  if (status === 401 && path !== "/v1/session") location.reload();
  const message = plain(reply?.detail ?? `The server answered ${status}.`);
  throw Object.assign(new Error(message), { status, field: reply?.field });
}

export const get = (path, query) => call("GET", address(path, query));

/** The newest items of a list, as many as one reply holds. */
export const listed = async (path, query) => (await get(path, { ...query, limit: 1000 })).items;

/** Start work, and open its page. This never resolves, so the button that asked stays held. */
export async function startWork(path, body) {
  go(`${path}/${(await submit(`/v1${path}`, body)).id}`);
  await new Promise(() => {});
}

/** If the answer is lost, the same body again gets that work and starts no other. */
async function submit(path, body) {
  const request = JSON.stringify([path, body]);
  // Over plain HTTP there is no randomUUID.
  const key = unansweredKeys.get(request) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  unansweredKeys.set(request, key);
  const work = await call("POST", path, body, { headers: { "Idempotency-Key": key } });
  unansweredKeys.delete(request);
  return work;
}

/** The response and its text. While they are overdue, the page says that it is waiting. */
async function exchange(path, request, long) {
  const control = new AbortController();
  const timers = [
    setTimeout(() => markSlow(control, true), 1000 * SLOW_SECONDS),
    !long && setTimeout(() => control.abort(), 1000 * LOST_SECONDS),
  ];
  try {
    const response = await fetch(prefixed(path), { ...request, signal: control.signal });
    return [response, await response.text()];
  } catch {
    throw new Error(
      control.signal.aborted
        ? `The server did not answer within ${LOST_SECONDS} seconds.`
        : "The server does not answer. Check that it is running.",
    );
  } finally {
    timers.forEach(clearTimeout);
    markSlow(control, false);
  }
}

function markSlow(control, isSlow) {
  if (isSlow) slowCalls.add(control);
  else slowCalls.delete(control);
  const notice = slowCalls.size > 0 && h("p.notice.warning", "Still waiting for the server…");
  fill(document.querySelector("#waiting"), notice);
}

// A label of 18 digits would be rounded as a number.
function keepLongIntegers(key, value, context) {
  const isRounded = !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
  return isRounded ? context.source : value;
}
