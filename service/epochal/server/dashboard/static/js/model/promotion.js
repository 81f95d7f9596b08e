// What became of the alias that a model's job asked for, and the job's other warnings.

import { address } from "../api.js";
import { h } from "../dom.js";
import { withCode } from "../messages.js";
import { link, notices } from "../widgets.js";
import { modelLink } from "./names.js";

const victory = ({ alias, reason }) =>
  h("p.notice.succeeded", `Promoted to “${alias}”. `, withCode(reason));

function defeat({ model_id: model, promotion: { alias, holder_id: holder, reason } }) {
  const contest = address("/evaluations/new", { model, against: alias });
  return h(
    "div.notice.warning",
    h("p", `Not promoted to “${alias}”`, holder && [", which stayed with ", modelLink(holder)], "."),
    h("p", withCode(reason), holder && model && [" ", link(contest, "Compare on a file")]),
  );
}

export function jobNotices(job) {
  const { promotion, warnings, error } = job;
  const isDefeat = promotion?.promoted === false;
  const others = warnings.filter((text) => !(isDefeat && text.endsWith(promotion.reason)));
  return [isDefeat ? defeat(job) : promotion && victory(promotion), notices(others, error)];
}
