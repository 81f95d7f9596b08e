// The names that point at a model. Each change names the model that the page showed it to replace.

import { address, call, get, listed } from "../api.js";
import { h } from "../dom.js";
import { acting, complain } from "../page.js";
import { go } from "../prefix.js";
import * as ui from "../widgets.js";
import { modelLink } from "./names.js";

const LATEST_CHANGES = 20;
const CAUSES = { set: "Set", job: "Won by its job", rollback: "Rolled back" };

const allAliases = () => listed("/v1/aliases");
const leadingTo = (aliases, ids) =>
  aliases.filter(({ rollbacks }) => rollbacks.some((id) => ids.includes(id)));

/** The question before `what` is deleted, and with it `models`: ids, or a filter of the list. */
export const deleting = (what, models) => async () => {
  const ids = Array.isArray(models) ? models : (await listed("/v1/models", models)).map(({ id }) => id);
  const warnings = leadingTo(await allAliases(), ids).map(
    ({ name }) => `\n\n${name} could then not be rolled back to it, or to any model before it.`,
  );
  return `Delete ${what}?${warnings.join("")}`;
};

/** `onChange` gets the names that point at the model, now and after each change. */
export function aliasesCard(model, onChange) {
  const list = h("div.stack");
  const input = h("input", {
    name: "name",
    required: true,
    // Others could not be part of an address. The server has the whole rule.
    pattern: String.raw`[^\/]*[^\/.\s][^\/]*`,
    title: "Letters, digits, dots, hyphens and underscores",
    placeholder: "production",
    "aria-label": "Alias",
  });

  async function refresh() {
    const aliases = await allAliases();
    const own = aliases.filter((alias) => alias.model_id === model.id);
    const former = leadingTo(aliases, [model.id]).filter((alias) => !own.includes(alias));
    // The buttons hold on to what was shown, so none of them may outlive it.
    list.replaceChildren(...(await Promise.all(own.map(ownRow))), ...former.map(formerRow));
    onChange(own.map(({ name }) => name));
  }

  /** A refusal means that the page was out of date. */
  const change = (method, path, query, body) =>
    call(method, address(`/v1/aliases/${path}`, query), body).catch(async (error) => {
      if ([404, 409].includes(error.status)) await refresh();
      throw error;
    });

  async function ownRow({ name, rollbacks: [to] }) {
    const expect = model.id;
    async function rollBack() {
      await change("POST", `${name}/rollback`, { expect, to });
      go(`/models/${name}`);
    }
    const remove = () => change("DELETE", name, { expect }).then(refresh);
    const removal = `Remove ${name} and its history? Requests that use this name will fail.`;
    return h(
      "div.stack.alias-row",
      h(
        "div.row.spread",
        ui.aliasBadges([name]),
        h(
          "div.row",
          to && ui.askingButton("Roll back", `Switch ${name} from this model to ${to}?`, rollBack),
          ui.askingButton("Remove", removal, remove, ".danger"),
        ),
      ),
      h("p.muted", to ? ["A rollback leads to ", modelLink(to), "."] : "No earlier model is left."),
      history(await get(`/v1/aliases/${name}/history`, { limit: LATEST_CHANGES })),
    );
  }

  function formerRow({ name, rollbacks }) {
    const steps = rollbacks.indexOf(model.id) + 1;
    return h(
      "p.muted.alias-row",
      ui.link(`/models/${name}`, name),
      ` has moved on. ${steps > 1 ? `${steps} rollbacks lead` : "A rollback leads"} to this model.`,
    );
  }

  function history({ items, next }) {
    const columns = [
      ["Model", ({ model_id: id }) => (id === model.id ? "This one" : modelLink(id))],
      ["How", ({ cause }) => CAUSES[cause], ".wrap"],
      ["When", (item) => ui.when(item.created_at), ".number.muted"],
    ];
    const title = next ? `History: the latest ${items.length} changes` : "History";
    return h("details", h("summary", title), ui.table(columns, items));
  }

  async function point() {
    const name = input.value.trim();
    const holder = (await allAliases()).find((alias) => alias.name === name)?.model_id;
    const isTaken = holder && holder !== model.id;
    if (isTaken && !confirm(`${name} now serves ${holder}. Switch it to this model?`)) return;
    const expect = holder ?? "none";
    await change("PUT", encodeURIComponent(name), { expect }, { model_id: model.id });
    input.value = "";
    await refresh();
  }

  onChange(model.aliases);
  refresh().catch((error) => complain(error.message));
  return ui.card(
    "Aliases",
    h(
      "p.muted",
      "Applications call an alias in place of an id, so that you can switch models under them.",
    ),
    list,
    h("form.row", { onsubmit: acting(point) }, input, h("button", "Point at this model")),
  );
}
