import { get } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { aliasesCard } from "../model/aliases.js";
import { drawingCard } from "../model/drawing.js";
import { insightCards, mistakesCard } from "../model/insight.js";
import { figures, otherRowsCard, reportCards } from "../model/report.js";
import { rowCard } from "../model/row.js";
import { usageCard } from "../model/usage.js";
import { facts, show } from "../page.js";
import { go } from "../prefix.js";
import * as ui from "../widgets.js";

const NO_REPORT =
  "This model has no report. Only the final model of a job that succeeded gets one.";

show(async () => {
  const model = await get(`/v1/models/${encodeURIComponent(facts.ref)}`);
  const path = `/v1/models/${model.id}`;
  const { dataset_name: dataset, inputs } = model;
  const isPicture = inputs.pixels && inputs.shape.length > 1;
  const [job, insight, example] = await Promise.all([
    get(`/v1/jobs/${model.job_id}`),
    get(`${path}/insight`),
    !isPicture && get(`${path}/example`),
  ]);
  const badges = h("div", ui.aliasBadges(model.aliases));
  return [
    ui.heading(job.spec.target ? `${job.spec.target} from ${dataset}` : `Model of ${dataset}`, {
      badges,
      about: ui.dotted(
        model.id,
        model.classes ? `${model.classes.length} classes` : model.task,
        inputs.columns && counted(inputs.columns.length, "input column"),
        [`epoch ${model.epoch} of `, ui.link(`/jobs/${job.id}`, job.name ?? job.id)],
      ),
      actions: ui.deleteButton(path, "Delete this model?", () => go("/models")),
    }),
    figures(model),
    job.model_id === model.id && ui.promotion(job),
    ui.notices(insight.rows ? job.warnings : [NO_REPORT]),
    otherRowsCard(model),
    !isPicture && rowCard(model, example.inputs[0]),
    h(
      "div.pair",
      isPicture && drawingCard(model),
      insightCards(model, insight),
      reportCards(model),
      mistakesCard(model, insight),
    ),
    h("div.pair", usageCard(model, facts.ref, example), aliasesCard(model, badges)),
  ];
});
