// Asking a model, and showing its answer.

import { address, call } from "../api.js";
import { fill, h } from "../dom.js";
import { number, percent, rounded } from "../format.js";
import { bars, notices } from "../widgets.js";
import { className, titled } from "./names.js";

const MOST_CLASSES = 10;
const USUAL_COVERAGE = 0.9;
const REASONS = 5;
const LONGEST_VALUE = 40;

// A text may fill pages, and stands whole in the form.
const shortened = (text) =>
  text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;

function probabilityBars(model, shares) {
  const classes = model.classes.map((label) => titled(model, label));
  let items = classes.map((label, index) => [label, shares[index] ?? 0, percent(shares[index], 1)]);
  if (items.length > MOST_CLASSES) items = items.sort((a, b) => b[1] - a[1]).slice(0, MOST_CLASSES);
  return bars(items);
}

function coverageLine(model, level, { lower, upper, sets }) {
  const [kind, text] = sets
    ? ["set", sets[0].map((label) => className(model, label)).join(" or ")]
    : ["interval", `${number(lower[0])} to ${number(upper[0])}`];
  const title = `These hold the truth for about ${percent(level, 0)} of rows like the held-out ones.`;
  return h("p.covering", { title }, h("span.muted", `${percent(level, 0)} ${kind}: `), text);
}

/** `label` is the class whose chance the effects move, if the model has classes. */
function reasonList(reasons, label) {
  const largest = Math.abs(reasons[0].effect) || 1;
  const size = (effect) => (label == null ? number(effect) : `${(100 * effect).toFixed(1)} pts`);
  function item({ column, value, effect }) {
    const style = { "--effect": (effect / largest).toFixed(3) };
    return [
      h("span", `${column}: ${shortened(String(value ?? "missing"))}`),
      h(effect < 0 ? "span.effect.lowers" : "span.effect", { style }),
      h("span", effect < 0 ? "−" : "+", size(Math.abs(effect))),
    ];
  }
  const moved = label == null ? "the value" : `the chance of ${label}`;
  return [
    h("small", `Reasons: what raises or lowers ${moved}`),
    h("div.bars.reasons", reasons.map(item)),
  ];
}

export class Answer {
  #verdict = h("p");
  #details = h("div.stack");
  element = h("div.stack.answer", this.#verdict, this.#details);
  #model;
  #extras;
  #latest = null;

  /** `extras` are what the model can add to a prediction. */
  constructor(model, extras) {
    this.#model = model;
    this.#extras = extras;
    this.clear();
  }

  clear() {
    this.outdate("Prediction");
    fill(this.#details, this.#model.classes && probabilityBars(this.#model, []));
  }

  /** The inputs have changed. What is left of the last answer fades, and keeps its place. */
  outdate(caption) {
    this.#latest = null;
    this.#say(caption, null);
  }

  /** `body` is {inputs: [row]} or a picture. Of overlapping questions, the last is answered. */
  async ask(body) {
    const { coverage: levels, explain } = this.#extras;
    const coverage = levels.findLast((level) => level <= USUAL_COVERAGE);
    const query = { coverage, explain: explain ? REASONS : null };
    this.outdate("Predicting…");
    const question = call("POST", address(`/v1/models/${this.#model.id}/predict`, query), body);
    this.#latest = question;
    const [text, details] = await question.then(
      (reply) => this.#read(reply, coverage),
      (error) => ["–", h("div", { role: "alert" }, notices([], error.message))],
    );
    if (question !== this.#latest) return;
    this.#say("Prediction", text);
    fill(this.#details, details);
  }

  #say(caption, text) {
    fill(this.#verdict, h("small", caption), h("strong", { role: "status" }, text ?? "–"));
    this.#details.inert = text == null;
  }

  #read(reply, coverage) {
    const model = this.#model;
    const { positive_class: positive, threshold } = this.#extras;
    const [value] = reply.predictions;
    const reasons = reply.reasons?.[0];
    return [
      model.classes ? titled(model, value) : rounded(value, 6),
      [
        coverage && coverageLine(model, coverage, reply),
        model.classes && probabilityBars(model, reply.probabilities[0]),
        threshold != null &&
          h("small", `It answers ${positive} at a chance of ${percent(threshold, 1)} or more.`),
        reasons?.length > 0 && reasonList(reasons, model.classes && (positive ?? value)),
        notices(reply.warnings),
      ],
    ];
  }
}
