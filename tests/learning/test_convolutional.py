"""Jobs with convolutions: their defaults, refusals, lineage and files."""

import numpy as np
import pytest

from epochal.errors import Invalid
from epochal.learning.planning.defaults.searches import default_space
from epochal.learning.training.stopping import ties
from epochal.model.trained import Model
from epochal.specs.job import JobSpec
from tests.data.images.test_folders import PETS, zipped
from tests.learning.model_files import closed, opened

STAGES = [{"filters": 8}, {"filters": 12, "pool": 4}]
BRIEF = {"model": {"convolutions": STAGES, "hidden": []}, "training": {"epochs": 12}}


def strokes(count, seed, shape=(16, 18, 3)):
    """A short stroke anywhere on noise. Its class is its direction: `/` or its mirror image."""
    random = np.random.default_rng(seed)
    x, y = random.integers(90, size=(count, *shape), dtype=np.uint8), np.arange(count) % 2
    for picture, label in zip(x, y, strict=True):
        top, left, steps = *random.integers(1, 9, 2), np.arange(6)
        picture[top + steps, left + (steps if label else 5 - steps)] = 220
    return {"x": x, "y": y}


@pytest.fixture(scope="module")
def pictures(lab):
    return lab.upload_arrays(**strokes(300, 0))


@pytest.fixture(scope="module")
def trained(lab, pictures):
    return lab.train(pictures, **BRIEF)


def test_who_gets_convolutions(lab, pictures):
    def has(dataset, **fields):
        return bool(lab.resolve(dataset, **fields).model.convolutions)

    assert has(pictures)
    assert has("mnist", preset="accurate")
    assert has("fashion-mnist", preset="accurate")
    assert has("mnist", model={"convolutions": STAGES, "hidden": [5]})
    assert not has("mnist")
    assert not has("mnist", preset="accurate", model={"hidden": [64]})
    assert not has(pictures, model={"convolutions": []})
    assert not has(pictures, preset="online-relu")
    assert not has(lab.upload_arrays(x=np.full((20, 5, 7), 255, np.uint8), y=np.arange(20) % 2))


@pytest.mark.parametrize("shape", [(8, 8), (9, 200), (33, 47, 4), (224, 224, 3)], ids=str)
def test_the_default_fits_any_size(lab, shape):
    plan = lab.plan(lab.upload_arrays(x=np.full((12, *shape), 255, np.uint8), y=np.arange(12) % 2))
    assert 3 <= min(plan.stem(plan.spec).pictures[-1][:2]) <= 5
    assert plan.memory_bytes < 1e9


def test_they_find_a_shape_wherever_it_is_and_tell_it_from_its_mirror_image(trained):
    assert trained.spec.training.augmentation.shift
    assert not trained.spec.training.augmentation.flip
    x, y = strokes(200, 1).values()
    assert (trained.model.predict(x).predictions == y).mean() > 0.95


def test_pictures_are_mirrored_only_where_every_class_is_shown_to_be_symmetric(lab):
    def mirrors(x, y):
        return lab.resolve(lab.upload_arrays(x=x, y=y)).training.augmentation.flip

    x, y = strokes(600, 4)["x"], np.arange(600) // 300
    is_turned = np.random.default_rng(0).random(600) < 0.5
    x[is_turned] = x[is_turned, :, ::-1]
    assert mirrors(x, y)
    assert not mirrors(x[270:330], y[270:330])
    assert not mirrors(x, np.where(y, 2, is_turned))


@pytest.mark.parametrize("colours", [[(200, 60, 60), (60, 200, 60)], [(90,) * 3, (150,) * 3]])
def test_normalisation_keeps_colour_and_brightness(lab, colours):
    random, y = np.random.default_rng(0), np.arange(200) % 2
    x = np.array(colours)[y, None, None] * random.uniform(0.85, 1.15, (200, 16, 16, 1))
    model = lab.train(lab.upload_arrays(x=x.astype(np.uint8), y=y), model=BRIEF["model"])
    assert model.report.test["accuracy"] > 0.95


def test_a_number_is_measured_from_pictures(lab):
    random = np.random.default_rng(0)
    share = random.uniform(0.05, 0.5, 300)
    x = (random.random((300, 8, 8)) < share[:, None, None]) * np.uint8(200)
    dataset = lab.upload_arrays(x=x, y=x.mean(axis=(1, 2)))
    model = lab.train(dataset, task="regression", training={"epochs": 25})
    assert model.spec.model.convolutions
    assert model.report.test["r2"] > 0.9


def test_folds_learn_from_distorted_pictures_and_resume_exactly(lab, pictures):
    bagged = lab.train(pictures, folds=3, **BRIEF)
    assert bagged.spec.training.augmentation
    assert bagged.report.test["accuracy"] > 0.95
    run = bagged.problem.start()
    run.advance(60, 2.5)
    run = bagged.problem.start(run.checkpoint())
    run.advance(60)
    np.testing.assert_array_equal(run.best.network.parameters, bagged.best.network.parameters)
    plain = lab.train(
        pictures, folds=3, model=BRIEF["model"], training={"epochs": 12, "augmentation": None}
    )
    assert plain.model.weights_sha256 != bagged.model.weights_sha256


def test_a_default_sweep_keeps_the_convolutions_and_varies_only_what_acts(lab, pictures):
    def space(dataset, **fields):
        plan, given = lab.plan(dataset, **fields), JobSpec(dataset=dataset, **fields)
        paths = default_space(given, plan.spec, plan.outline.traits)
        return {path for path in paths if path.startswith("model.")}

    assert not space(pictures)
    assert space("mnist", preset="accurate") == {"model.dropout"}
    assert space("mnist", model={"convolutions": STAGES}) == {"model.dropout", "model.hidden"}


def test_networks_whose_units_die_easily_get_a_lower_rate(lab, pictures):
    def rate(dataset, model, **training):
        return lab.resolve(dataset, model=model, training=training).training.learning_rate

    assert rate(pictures, {}, momentum=0.9) < rate(pictures, {"hidden": [9]}, momentum=0.9) / 3
    assert rate(pictures, {"hidden": [8]}) < rate(pictures, {"hidden": [256]}) / 3
    assert rate(pictures, {"hidden": [256]}) == rate(pictures, {"convolutions": []})
    assert rate("fashion-mnist", {"hidden": [8]}) == rate("fashion-mnist", {})


def test_pictures_in_another_form_are_told_why_they_get_no_convolutions(lab):
    x, y = strokes(4, 0, (16, 16, 3)).values()

    def warnings(x):
        return " ".join(lab.load(lab.upload_arrays(x=x, y=y)).info.warnings)

    assert "them as uint8 from 0 to 255. " in warnings(x / 255)
    assert "them as uint8 from 0 to 255. " in warnings(x[..., 0] / 255)
    assert "x.transpose(0, 2, 3, 1). " in warnings(x.transpose(0, 3, 1, 2))
    assert "x.transpose(0, 2, 3, 1), and as uint8" in warnings(x.transpose(0, 3, 1, 2) - 0.5)
    assert not warnings(x) + warnings(x[..., 0]) + warnings(x[:, :, 0] / 255)


def test_a_model_shows_its_convolutions(trained):
    assert repr(trained.model) == "<Model: classification, 16x18x3-conv8-conv12-2>"


def test_refusals_name_the_field(lab, pictures):
    flat = lab.upload_arrays(x=np.zeros((20, 9)), y=np.arange(20) % 2)
    with pytest.raises(Invalid, match=r"model\.convolutions: they need rows that are pictures"):
        lab.resolve(flat, model={"convolutions": STAGES})
    with pytest.raises(Invalid, match=r"convolutions\.1\.pool: .* 8 by 9 here, .* at most 8"):
        lab.resolve(pictures, model={"convolutions": [{}, {"pool": 9}]})


def test_a_set_whose_pictures_are_all_held_out_too_is_refused(lab):
    twice = {f"{part}/{name}": PETS[name] for part in ("train", "test") for name in PETS}
    with pytest.raises(Invalid, match="dataset: every picture to train on has a copy"):
        lab.prepare(lab.upload(zipped(twice)))


def test_a_child_carries_on_from_its_parents_filters(lab, trained):
    later = lab.upload_arrays(**strokes(100, 2))
    child = lab.train(later, trained, model={"convolutions": STAGES}, training={"epochs": 1})
    assert child.report.test["accuracy"] > 0.9
    with pytest.raises(Invalid, match=r"model\.convolutions: the model of init_from has"):
        lab.resolve(later, trained, model={"convolutions": STAGES[:1]})


def test_the_file_gives_the_same_answers_and_the_plan_counts_its_weights(lab, pictures, trained):
    x, copy = strokes(5, 3)["x"], Model.from_bytes(trained.model.to_bytes())
    assert (copy.predict(x).probabilities == trained.model.predict(x).probabilities).all()
    stored = sum(tensor.size for tensor in opened(trained.model)[1].values())
    assert lab.plan(pictures, **BRIEF).parameters == stored


@pytest.mark.parametrize(
    "stem",
    [
        None,
        [[16, 18, 3], []],
        [[16, 18, 3], [[8, 3, 0, True], [12, 3, 4, True]]],
        [[16, 18, 3], [[8, 3, 1, True], [12, 3, 4, True]]],
        [[16, 18, 3], [[8, 5, 2, True], [12, 3, 4, True]]],
        [[16, 18, 3], [[8, 3, 2, True]] * 3],
        [[-16, -18, 3], [[8, 3, 2, True], [12, 3, 4, True]]],
        [[16, 19, 3], [[8, 3, 2, True], [12, 3, 4, True]]],
    ],
    ids=str,
)
def test_a_file_whose_convolutions_do_not_fit_is_refused(trained, stem):
    about, tensors = opened(trained.model)
    assert about["stem"] == [[16, 18, 3], [[8, 3, 2, True], [12, 3, 4, True]]]
    with pytest.raises(Invalid, match="don't fit"):
        closed(about | {"stem": stem}, tensors)


def test_a_few_more_errors_do_not_make_an_unfinished_epoch_win(lab):
    convolving, plain = lab.resolve("mnist", preset="accurate"), lab.resolve("mnist")
    top, close, worse = (1 - errors / 3000 for errors in (12, 15, 20))
    assert ties(convolving, close, top, 3000)
    assert not ties(convolving, worse, top, 3000)
    assert not ties(plain, close, top, 3000)
