// What became of the alias that a model's job asked for, and the job's other warnings.

import { address } from "../api.js";
import { h } from "../dom.js";
import { withCode } from "../messages.js";
import { link, notices } from "../widgets.js";
import { modelLink } from "./names.js";

const victory = ({ alias, reason }, held = [alias]) =>
  held.includes(alias)
    ? h("p.notice.succeeded", `Promoted to “${alias}”. `, withCode(reason))
    : h("p.notice", `It won “${alias}”, but no longer holds it. `, withCode(reason));

function defeat({ model_id: model, promotion: { alias, holder_id: holder, reason } }) {
  const contest = address("/evaluations/new", { model, against: alias });
  return h(
    "div.notice.warning",
    h("p", `Not promoted to “${alias}”`, holder && [", which stayed with ", modelLink(holder)], "."),
    h("p", withCode(reason), holder && model && [" ", link(contest, "Compare on a file")]),
  );
}

/** `held` are the aliases that the model has now, if they are known. */
export function jobNotices(job, held) {
  const { promotion, warnings, error } = job;
  const isDefeat = promotion?.promoted === false;
  const others = warnings.filter((text) => !(isDefeat && text.endsWith(promotion.reason)));
  return [isDefeat ? defeat(job) : promotion && victory(promotion, held), notices(others, error)];
}
