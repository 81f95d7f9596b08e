// The life of a page: loading, keeping up with the server, and telling of failures.

import { address, call } from "./api.js";
import { fill, h, nodes } from "./dom.js";
import { pointAtField, withCode } from "./messages.js";

const POLL_MILLISECONDS = 1000;
const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
const signOuts = new BroadcastChannel(`sign-out ${document.body.dataset.prefix}`);

/** What the server put in the page, such as `ref`, the id in its path. */
export const facts = JSON.parse(document.body.dataset.facts);
export const query = new URLSearchParams(location.search);

/** Change the query in the page's address, so that a reload or a link shows the same. */
export function setQuery(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  history.replaceState(null, "", address(location.pathname, Object.fromEntries(query)));
}

/** Show what `build` resolves to, or why it failed. */
export async function show(build) {
  const content = await build().catch((error) =>
    h(
      "div.card.stack.empty",
      { role: "alert" },
      h("h1", error.status === 404 ? "Not found" : "This page could not be loaded"),
      h("p", withCode(error.message)),
      error.status === 404
        ? h("a.button", { href: "/" }, "See all jobs")
        : h("button", { onclick: () => location.reload() }, "Try again"),
    ),
  );
  main.replaceChildren(...nodes([content]));
  main.removeAttribute("aria-busy");
  main.querySelector("[autofocus]")?.focus();
  document.title = `${main.querySelector("h1").textContent} · Epochal`;
}

/** Run `refresh` now, and then each second that the page is visible, until it returns false. */
export async function live(refresh) {
  let outage = null;
  async function again() {
    let goesOn = true;
    try {
      if (!document.hidden) goesOn = (await refresh()) !== false;
      outage?.remove();
    } catch (error) {
      goesOn = error.status !== 404;
      outage = complain(goesOn ? `${error.message} Trying again…` : error.message);
    }
    if (goesOn) setTimeout(again, POLL_MILLISECONDS);
  }
  if ((await refresh()) !== false) setTimeout(again, POLL_MILLISECONDS);
}

/** A listener that runs `action` with its button held, and shows the error if it fails. */
export function acting(action) {
  return async (event) => {
    event.preventDefault();
    const button = event.submitter ?? event.currentTarget;
    // By the second half of a double click, another button may stand in this one's place.
    if (button.ariaBusy || event.detail > 1) return;
    button.ariaBusy = "true";
    fill(trouble);
    await action().catch((error) => complain(pointAtField(error, button.form)));
    button.ariaBusy = null;
  };
}

export function complain(message) {
  const dismiss = h("button.quiet", { onclick: () => fill(trouble) }, "Dismiss");
  fill(trouble, h("div.notice.error.row.spread", h("p", withCode(message)), dismiss));
  return trouble.firstChild;
}

document.querySelector("#sign-out")?.addEventListener(
  "click",
  acting(async () => {
    await call("DELETE", "/v1/session");
    signOuts.postMessage(null);
    location.reload();
  }),
);
signOuts.addEventListener("message", () => location.reload());

// Going back would otherwise show the page as it was left, even after signing out.
addEventListener("pageshow", (event) => event.persisted && location.reload());
