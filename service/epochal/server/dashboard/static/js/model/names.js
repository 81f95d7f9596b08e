// What a model and its classes are called.

import { link } from "../widgets.js";

export const modelLink = (id) => link(`/models/${id}`, id);

export const modelTitle = ({ job_name: name, target, dataset_name: dataset }) =>
  name ?? (target ? `${target} from ${dataset}` : `Model of ${dataset}`);

const nameOf = ({ classes, class_names: names }, label) => names?.[classes.indexOf(label)];

/** A model's label, with its name if it has one. */
export function titled(model, label) {
  const name = nameOf(model, label);
  return name ? `${label} (${name})` : String(label);
}

/** Where there is no room for a label beside its name. */
export const className = (model, label) => nameOf(model, label) ?? String(label);
