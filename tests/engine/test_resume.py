"""However a run is sliced, saved or threaded, it ends with the same bits."""

import numpy as np
import pytest
import safetensors.numpy

from epochal.engine import Rows
from epochal.errors import EpochalError
from epochal.learning.training.run import Run
from tests.engine.problems import examples, finish, make_data, make_spec

MODEL = {"hidden": [130, 70], "dropout": 0.2}
CASES = {
    "adam": (MODEL, {"optimizer": "adam", "batch_size": 100}, 1.0),
    "ensemble": ({**MODEL, "ensemble": 2}, {"averaging": 0.2, "batch_size": 200}, 0.2),
    "very sparse": (MODEL, {"weight_decay": 0.1, "batch_size": 200}, 0.03),
    "plain sgd": (MODEL, {"optimizer": "sgd", "batch_size": 200}, 0.03),
    "full batch": (MODEL, {"optimizer": "sgd", "momentum": 0.9, "batch_size": "full"}, 0.2),
    "large batch": (MODEL, {"batch_size": 520, "early_stopping": {"every": 1, "tol": 0.0}}, 1.0),
}


def starter(case, threads=1):
    model, training, density = CASES[case]
    spec = make_spec(model, "log_loss", epochs=3, threads=threads, **training)
    x, y = make_data(1500, 100, 3, density)
    train, validation = examples(x[:900], y[:900]), examples(x[900:], y[900:])

    def distort(epoch, member):
        return Rows.from_dense(x[:900], scale=1 + epoch / 10 + member)

    return lambda saved=None: Run(spec, train, validation, 3, checkpoint=saved, distort=distort)


def outcome(run, results):
    arrays = safetensors.numpy.load(run.checkpoint())
    del arrays["progress"]
    figures = [result[:4] for result in results]
    return figures, run.best_epoch, {name: array.tobytes() for name, array in arrays.items()}


@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("case", CASES)
def test_a_run_resumed_after_every_step_is_undisturbed_on_any_threads(case, threads, monkeypatch):
    monkeypatch.setattr("epochal.engine.kernels.crew.CORES", 3)
    undisturbed = starter(case)()
    expected = outcome(undisturbed, finish(undisturbed))

    start = starter(case, threads)
    run, results, shares = start(), [], []
    while not run.finished:
        results += run.advance(0)
        while run.position > run.epoch + 0.999:  # Scoring starts over after a resume.
            results += run.advance(0)
        shares.append(run.progress)
        run = start(run.checkpoint())
    assert outcome(run, results) == expected
    assert shares == sorted(shares)
    assert len(shares) > len(results)
    assert np.array_equal(run.best.network.parameters, undisturbed.best.network.parameters)


def test_training_time_carries_over():
    start = starter("adam")
    run = start()
    run.advance(0)
    resumed = start(run.checkpoint())
    assert resumed.seconds == run.seconds > 0
    assert sum(result.seconds for result in finish(resumed)) == pytest.approx(resumed.seconds)


def test_a_newer_checkpoint_is_refused():
    with pytest.raises(EpochalError, match=r"format 99.*Upgrade"):
        starter("adam")(safetensors.numpy.save({"format": np.array([99])}))


def test_a_checkpoint_of_another_network_is_refused():
    with pytest.raises(EpochalError, match="another network"):
        starter("adam")(starter("ensemble")().checkpoint())
