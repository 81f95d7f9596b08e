// The names that point at a model.

import { call, get } from "../api.js";
import { fill, h } from "../dom.js";
import { acting } from "../page.js";
import { aliasBadges, askingButton, card, deleteButton } from "../widgets.js";

/** `badges` is the element in the page's heading that lists them too. */
export function aliasesCard(model, badges) {
  const list = h("div.stack");
  const name = h("input", { required: true, placeholder: "production", "aria-label": "Alias" });

  function draw({ aliases }) {
    fill(badges, aliasBadges(aliases));
    fill(list, aliases.map(row));
  }

  const refresh = async () => draw(await get(`/v1/models/${model.id}`));

  function row(alias) {
    const path = `/v1/aliases/${alias}`;
    async function rollBack() {
      await call("POST", `${path}/rollback`);
      await refresh();
    }
    const question = `Remove ${alias}? Requests that use this name will fail.`;
    return h(
      "div.row.spread",
      { "data-key": alias },
      aliasBadges([alias]),
      h(
        "div.row",
        askingButton("Roll back", `Point ${alias} at the model it had before?`, rollBack),
        deleteButton(path, question, refresh, "Remove"),
      ),
    );
  }

  async function point() {
    const alias = name.value.trim();
    const { items } = await get("/v1/aliases", { limit: 1000 });
    const holder = items.find((item) => item.name === alias && item.model_id !== model.id);
    if (holder && !confirm(`${alias} now serves ${holder.model_id}. Switch it to this model?`))
      return;
    await call("PUT", `/v1/aliases/${encodeURIComponent(alias)}`, { model_id: model.id });
    name.value = "";
    await refresh();
  }

  draw(model);
  return card(
    "Aliases",
    h(
      "p.muted",
      "Applications call an alias in place of an id, so that you can switch models under them.",
    ),
    list,
    h("form.row", { onsubmit: acting(point) }, name, h("button", "Point at this model")),
  );
}
