// Asking a model, and showing its answer.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { percent, rounded, titled } from "../format.js";
import { bars, notices } from "../widgets.js";

const MOST_CLASSES = 10;

function probabilityBars(model, shares) {
  const classes = model.classes.map((label) => titled(model, label));
  let items = classes.map((label, index) => [label, shares[index] ?? 0, percent(shares[index], 1)]);
  if (items.length > MOST_CLASSES) items = items.sort((a, b) => b[1] - a[1]).slice(0, MOST_CLASSES);
  return bars(items);
}

const verdict = (text) => h("p", h("small", "Prediction"), h("strong", { role: "status" }, text));

export class Answer {
  element = h("div.stack.answer");
  #model;
  #latest = null;

  constructor(model) {
    this.#model = model;
    this.clear();
  }

  clear() {
    this.#latest = null;
    const { classes } = this.#model;
    fill(this.element, verdict("–"), classes && probabilityBars(this.#model, []));
  }

  /** `body` is {inputs: [row]} or a picture. Of overlapping questions, the last is answered. */
  async ask(body) {
    const question = (this.#latest = call("POST", `/v1/models/${this.#model.id}/predict`, body));
    const content = await question.then(
      ({ predictions: [value], classes, probabilities, warnings }) => [
        verdict(classes ? titled(this.#model, value) : rounded(value, 6)),
        classes && probabilityBars(this.#model, probabilities[0]),
        notices(warnings),
      ],
      (error) => h("p.notice.error", { role: "alert" }, error.message),
    );
    if (question === this.#latest) fill(this.element, content);
  }
}
