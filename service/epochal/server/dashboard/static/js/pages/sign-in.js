import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { acting, show } from "../page.js";
import { field, notices } from "../widgets.js";

const key = h("input", {
  type: "password",
  required: true,
  autofocus: true,
  autocomplete: "current-password",
});
const refusal = h("div.stack", { role: "alert" });

async function signIn() {
  try {
    await call("POST", "/v1/session", { key: key.value.trim() });
    location.reload();
  } catch (error) {
    fill(refusal, notices([], error.message));
    key.select();
  }
}

show(async () =>
  h(
    "form.card.stack.sign-in",
    { onsubmit: acting(signIn) },
    h("h1", "Sign in"),
    h(
      "p.muted",
      "Enter the key that this server was started with, ",
      h("code", "EPOCHAL_API_KEY"),
      ".",
    ),
    field("API key", key),
    refusal,
    h("button.primary", "Sign in"),
  ),
);
