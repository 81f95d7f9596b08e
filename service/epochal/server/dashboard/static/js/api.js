// Calls to the REST API. A failure is an Error whose message can be shown as it is.

import { prefixed } from "./prefix.js";

/** An address, with its query. Empty values are left out. */
export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** `body` is a Blob, which is sent as it is, or an object, which is sent as JSON. */
export async function call(method, path, body) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const request = isJson
    ? { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } }
    : { method, body };
  const response = await fetch(prefixed(path), request).catch(() => {
    throw new Error("The server does not answer. Check that it is running.");
  });
  const { status } = response;
  const hasJson = response.headers.get("Content-Type")?.includes("json");
  const reply = hasJson ? JSON.parse(await response.text(), keepLongIntegers) : null;
  if (response.ok) return reply;
  // The session has ended, so the server now answers this page's address with the sign-in form.
  if (status === 401 && path !== "/v1/session") location.reload();
  throw Object.assign(new Error(reply?.detail ?? `The server answered ${status}.`), { status });
}

export const get = (path, query) => call("GET", address(path, query));

// A label of 18 digits would be rounded as a number.
function keepLongIntegers(key, value, context) {
  const isRounded = !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
  return isRounded ? context.source : value;
}
