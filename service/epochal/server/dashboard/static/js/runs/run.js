// The page of a scoring run or an evaluation, which follows it to its end.

import { call, get } from "../api.js";
import { fill, h } from "../dom.js";
import { hasEnded } from "../format.js";
import { modelLink } from "../model/names.js";
import { facts, live, show } from "../page.js";
import { go } from "../prefix.js";
import * as ui from "../widgets.js";

/** `title`, `content` and `action` are functions of the run. `content` may be a promise. */
export function showRun(kind, { title, content, action }) {
  const path = `/v1${kind.path}/${encodeURIComponent(facts.ref)}`;
  const whole = h("div.stack");

  async function refresh() {
    const run = await get(path);
    const cancel = () => call("POST", `${path}/cancel`).then(refresh);
    const question = `Delete this ${kind.noun} and its result? The model and the dataset stay.`;
    const actions = [
      hasEnded(run)
        ? ui.deleteButton(path, question, () => go(kind.path))
        : ui.askingButton("Cancel", `Cancel this ${kind.noun}?`, cancel),
      action?.(run),
    ];
    const about = ui.dotted(run.id, modelLink(run.spec.model), ui.when(run.created_at));
    fill(
      whole,
      ui.heading(title(run), { badges: ui.badge(run.status), about, actions }),
      ui.notices(run.warnings, run.error),
      await content(run),
    );
    return !hasEnded(run);
  }

  show(async () => {
    await live(refresh);
    return whole;
  });
}
