// The form that starts a scoring run or an evaluation.

import { get, startWork } from "../api.js";
import { DataPicker } from "../data/picker.js";
import { h } from "../dom.js";
import { modelTitle } from "../model/names.js";
import { takesPictures } from "../model/picture.js";
import { acting, query, show } from "../page.js";
import { heading, link } from "../widgets.js";

/** A folder or an archive of pictures is stored at the size that the model takes. */
function readingFor({ inputs }) {
  if (!takesPictures(inputs)) return { folders: false };
  const [height, width] = inputs.shape;
  return { usual: ({ name }) => (/\.npz$/i.test(name) ? {} : { size: `${width}x${height}` }) };
}

/**
 * For the model, `settings` resolves to the kind's own card, and `after` gives what follows the
 * button. `read` turns the form's values into the request's fields.
 */
export function showForm(kind, { settings, read, label, after }) {
  show(async () => {
    if (!query.has("model")) throw new Error("Start from a model's page.");
    const model = await get(`/v1/models/${encodeURIComponent(query.get("model"))}`);
    const data = new DataPicker(() => {}, readingFor(model));
    const [own] = await Promise.all([settings(model), data.load(query.get("dataset"))]);

    async function start() {
      const fields = read(Object.fromEntries(new FormData(form)));
      await startWork(kind.path, { model: model.id, dataset: await data.settled(), ...fields });
    }

    const named = link(`/models/${model.id}`, modelTitle(model));
    const about = [kind.purpose, " The model is ", named, "."];
    const form = h(
      "form.stack.narrow",
      { onsubmit: acting(start), autocomplete: "off" },
      heading(kind.action, { about }),
      data.element,
      own,
      h("div.row", h("button.primary", label)),
      after?.(model),
    );
    return form;
  });
}
