"""Small problems to train on."""

import numpy as np

from epochal.engine import Examples, Network, Rows
from epochal.learning.training.run import Run
from epochal.specs.job import JobSpec


def make_spec(model=None, metric=None, seed=0, **training):
    model = model or {}
    metric = metric or ("rmse" if model.get("output") == "linear" else "accuracy")
    fields = {"model": model, "training": training, "metric": metric, "seed": seed}
    return JobSpec.model_validate({"dataset": "test", **fields})


def make_data(count, width, outputs, density=1.0, seed=0):
    """Inputs, and targets that depend on them: values if there is one output, else classes."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, width)) * (random.random((count, width)) < density)
    scores = x @ np.random.default_rng(1).normal(size=(width, outputs)) / (width * density) ** 0.5
    y = scores[:, 0].astype(np.float32) if outputs == 1 else scores.argmax(axis=1).astype(np.int32)
    return x.astype(np.float32), y


def examples(x, y, weights=None):
    return Examples(Rows.from_dense(x), y, weights)


def untrained(spec, inputs, outputs):
    model = spec.model
    widths = (inputs, *model.hidden, outputs)
    return Network.untrained(
        widths, model.activation, model.output, model.init, model.ensemble, spec.seed
    )


def finish(run):
    results = []
    while not run.finished:
        results += run.advance(60)
    return results


def trained(spec, train, outputs, **options):
    """The network after the last epoch."""
    run = Run(spec, train, None, outputs, **options)
    finish(run)
    return run.best.network
