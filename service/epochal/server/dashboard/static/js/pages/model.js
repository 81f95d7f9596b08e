import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { aliasesCard, deleting } from "../model/aliases.js";
import { calibrationCard, coverageCard, thresholdCard } from "../model/decisions.js";
import { latestDriftCard } from "../model/drift.js";
import { insightCards, mistakesCard } from "../model/insight.js";
import { modelTitle } from "../model/names.js";
import { pictureCard, takesPictures } from "../model/picture.js";
import { jobNotices } from "../model/promotion.js";
import { classCards, figures, heldOut, otherRowsCard } from "../model/report.js";
import { rowCard } from "../model/row.js";
import { usageCard } from "../model/usage.js";
import { facts, show } from "../page.js";
import { go } from "../prefix.js";
import { EVALUATIONS, SCORINGS, startButton } from "../runs/kinds.js";
import { latestRuns, runsCard } from "../runs/lists.js";
import * as ui from "../widgets.js";

const NO_REPORT =
  "This model has no report. Only the final model of a job that succeeded gets one.";

function heading(model, badges) {
  const { inputs, target, dataset_name: dataset, job_name: name } = model;
  const question = deleting("this model", [model.id]);
  return ui.heading(modelTitle(model), {
    badges,
    about: ui.dotted(
      model.id,
      name && (target ? `${target} from ${dataset}` : dataset),
      model.classes ? `${model.classes.length} classes` : model.task,
      inputs.columns && counted(inputs.columns.length, "input column"),
      [`epoch ${model.epoch} of `, ui.link(`/jobs/${model.job_id}`, name ?? model.job_id)],
    ),
    actions: [
      ui.deleteButton(`/v1/models/${model.id}`, question, () => go("/models")),
      startButton(EVALUATIONS, model),
      startButton(SCORINGS, model),
    ],
  });
}

/** An alias may move, so it is looked up first. With an id, the slow parts do not wait. */
async function load(ref) {
  const stored = get(`/v1/models/${encodeURIComponent(ref)}`);
  const id = /^model_[0-9a-f]{16}$/.test(ref) ? ref : (await stored).id;
  const part = (name) => get(`/v1/models/${encodeURIComponent(id)}/${name}`);
  return Promise.all([
    stored,
    stored.then((model) => get(`/v1/jobs/${model.job_id}`)),
    stored.then(({ inputs }) => !takesPictures(inputs) && part("example")),
    part("insight"),
    part("extras"),
    latestRuns(EVALUATIONS, id),
    latestRuns(SCORINGS, id),
  ]);
}

show(async () => {
  const [model, job, example, insight, extras, evaluations, scorings] = await load(facts.ref);
  const isPicture = takesPictures(model.inputs);
  const badges = h("div");
  const notices = h("div.stack");
  const [usage, callBy] = usageCard(model, example);
  const aliases = aliasesCard(model, (names) => {
    fill(badges, ui.aliasBadges(names));
    fill(notices, insight.rows ? jobNotices(job, names) : ui.notices([NO_REPORT]));
    callBy(names.includes(facts.ref) ? facts.ref : names[0]);
  });
  const [, report] = heldOut(model);
  return [
    heading(model, badges),
    figures(model),
    notices,
    otherRowsCard(model),
    latestDriftCard(evaluations.items),
    !isPicture && rowCard(model, extras, example.inputs[0]),
    h(
      "div.pair",
      isPicture && pictureCard(model, extras),
      insightCards(model, insight),
      report && [
        classCards(report, model),
        mistakesCard(model, insight),
        thresholdCard(report, insight.thresholds),
        calibrationCard(report, insight.calibration),
        coverageCard(report),
      ],
    ),
    h("div.pair", runsCard(EVALUATIONS, model, evaluations), runsCard(SCORINGS, model, scorings)),
    h("div.pair", usage, aliases),
  ];
});
