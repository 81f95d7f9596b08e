// What became of the alias that a model's job asked for, and the job's other warnings.

import { address } from "../api.js";
import { h } from "../dom.js";
import { withCode } from "../messages.js";
import { link, notices, promotion } from "../widgets.js";
import { modelLink } from "./names.js";

function defeat({ model_id: model, promotion: { alias, holder_id: holder, reason } }) {
  const contest = address("/evaluations/new", { model, against: alias });
  return h(
    "div.notice.warning",
    h("p", `Not promoted to “${alias}”`, holder && [", which stayed with ", modelLink(holder)], "."),
    h("p", withCode(reason), holder && [" ", link(contest, "Compare on a file")]),
  );
}

export function jobNotices(job) {
  if (job.promotion?.promoted !== false) return [promotion(job), notices(job.warnings)];
  const others = job.warnings.filter((text) => !text.endsWith(job.promotion.reason));
  return [defeat(job), notices(others)];
}
