// What a model and its classes are called.

import { link } from "../widgets.js";

export const modelLink = (id) => link(`/models/${id}`, id);

export const modelTitle = ({ job_name: name, target, dataset_name: dataset }) =>
  name ?? (target ? `${target} from ${dataset}` : `Model of ${dataset}`);

/** Where there is no room for a label beside its name. */
export const className = ({ classes, class_names: names }, label) =>
  names?.[classes.indexOf(label)] ?? String(label);
