"""Small problems to train on."""

import numpy as np

from epochal.engine import Examples, Network, Rows, Stem
from epochal.engine.kernels.randomness import draw_order
from epochal.learning.training.run import Run
from epochal.specs.job import JobSpec
from tests.engine.reference import Reference, flatten

ONE_PLAIN_STEP = {
    "epochs": 1,
    "batch_size": "full",
    "optimizer": "sgd",
    "schedule": "constant",
    "learning_rate": 1.0,
}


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


def untrained(spec, inputs, outputs, shape=()):
    model = spec.model
    widths = (inputs, *model.hidden, outputs)
    return Network.untrained(
        widths,
        model.activation,
        model.output,
        model.init,
        model.ensemble,
        spec.seed,
        Stem.of(model.convolutions, shape),
    )


def engine_gradient(spec, train, start, **options):
    """For a spec with ONE_PLAIN_STEP."""
    after = trained(spec, train, start.widths[-1], start=start, **options)
    return flatten(start.layers(0)) - flatten(after.layers(0))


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


def assert_matches_reference(spec, x, y, outputs, tolerance=2e-5, shape=None):
    start = untrained(spec, x.shape[1], outputs, shape)
    network = trained(spec, examples(x, y), outputs, shape=shape)
    size = len(x) if spec.training.batch_size == "full" else spec.training.batch_size
    for member in range(spec.model.ensemble):
        batches = []
        for epoch in range(spec.training.epochs):
            draw_order(order := np.empty(len(x), np.int64), spec.seed, member, epoch)
            batches += np.split(order, range(size, len(x), size))
        before, after = flatten(start.layers(member)), flatten(network.layers(member))
        expected = Reference(spec, start.widths, shape).train(before, x, y, batches)
        assert np.abs(after - before).max() > 100 * tolerance
        np.testing.assert_allclose(after, expected, atol=tolerance)
