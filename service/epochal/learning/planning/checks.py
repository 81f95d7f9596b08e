"""Whether a spec's fields fit each other and the dataset. Each refusal names the field."""

from epochal.data.dataset import Outline, Selection
from epochal.engine import Stem
from epochal.errors import Invalid
from epochal.learning.planning.layering import ARCHITECTURE
from epochal.specs.dataset import Column
from epochal.specs.job import Fields, JobSpec
from epochal.specs.sections import MOST_MEMBERS

MOST_CLASSES = 1_000


def check_fields(spec: JobSpec, outline: Outline, target: Column) -> None:
    check_target(spec, target)
    model, training = spec.model, spec.training
    if spec.task == "regression":
        for field, wrong in {
            "model.output": model.output != "linear",
            "model.loss": model.loss != "squared_error",
            "metric": spec.metric != "rmse",
            "training.label_smoothing": training.label_smoothing,
            "class_weights": spec.class_weights,
            "samples_per_class": spec.samples_per_class,
            "positive_class": spec.positive_class is not None,
            "threshold": spec.threshold,
        }.items():
            _refuse(wrong, field, "this value is for classification, and the task is regression")
    else:
        reason = "this value is for regression, and the task is classification"
        _refuse(model.output == "linear", "model.output", reason)
        _refuse(spec.metric == "rmse", "metric", reason)
        check_decision(spec, target.distinct)
    if spec.goal and (outline.traits.exhaustive or not can_be_judged(spec, outline)):
        remedy = "Give a probability" + ", or set `validation`" * (not outline.traits.exhaustive)
        raise Invalid(f"it is chosen on held-out rows, and there are none. {remedy}.", "threshold")
    check_convolutions(spec, outline)
    _check_augmentation(spec, outline)
    _refuse(
        model.numbers != "knots" and outline.info.kind != "table",
        "model.numbers",
        "it needs a table",
    )
    _refuse(training.momentum and training.optimizer != "sgd", "training.momentum", "it needs sgd")

    if outline.traits.published:
        for field in ("test", "test_dataset", "validation_dataset"):
            _refuse(getattr(spec, field), field, f"{spec.dataset} has its own held-out rows")
    for field in ("validation", "test"):
        both = getattr(spec, field) and getattr(spec, f"{field}_dataset")
        _refuse(both, field, f"{field}_dataset already gives these rows")
    unlearned = spec.validation or spec.validation_dataset or spec.test or spec.test_dataset
    if spec.alias and not (can_be_judged(spec, outline) and (unlearned or not spec.folds)):
        raise Invalid("an alias is won on validation rows. Set `validation` above 0.", "alias")


def check_decision(spec: JobSpec, classes: int) -> None:
    for field in ("threshold", "positive_class"):
        wrong = classes > 2 and getattr(spec, field) is not None
        _refuse(wrong, field, f"it is for two classes, and there are {classes:,}")
    if spec.threshold and spec.class_weights:
        raise Invalid("it and `class_weights` both move the label. Give one of them.", "threshold")


def can_be_judged(spec: JobSpec, outline: Outline) -> bool:
    """Whether the job will have rows to compare models on."""
    out_of_fold = spec.folds and not (spec.time_column or spec.samples_per_class)
    validation = spec.validation or spec.validation_dataset
    return bool(out_of_fold or validation or outline.traits.exhaustive)


def check_portfolio(
    spec: JobSpec, outline: Outline, target: Column, parent: JobSpec | None
) -> None:
    if spec.folds == 1:
        raise Invalid("it takes at least 2. For one validation split, give 0.", "folds")
    _refuse(spec.folds and outline.traits.exhaustive, "folds", "every row is needed to learn")
    for place, (changes, own) in enumerate(zip(spec.portfolio, spec.settings, strict=False)):
        try:
            shared = changes.training.model_fields_set & {"threads", "augmentation"}
            _refuse(shared, f"training.{min(shared, default='')}", "all settings share it")
            check_fields(own, outline, target)
        except Invalid as error:
            reason = str(error).removeprefix(f"{error.field}: ")
            raise Invalid(reason, f"portfolio.{place}.{error.field}") from None
    if any(own.members > MOST_MEMBERS for own in spec.settings):
        raise Invalid(f"times model.ensemble, it must be at most {MOST_MEMBERS}.", "folds")
    if parent and _layers(spec) != _layers(parent):
        reason = "the settings of init_from carry over with their layers, and these differ"
        _refuse(True, "portfolio", reason)


def _layers(spec: JobSpec) -> list[Fields]:
    return [each.model.model_dump(include={*ARCHITECTURE}) for each in spec.settings]


def check_held_out(
    spec: JobSpec,
) -> None:
    for field, name in spec.held_out.items():
        reason = "this is the training dataset, so its rows are not held out"
        _refuse(name == spec.dataset, field, reason)


def check_settled(selection: Selection) -> None:
    if selection.doubt:
        remedy = "Read the dataset again with that option, or add the column to `ignore`."
        raise Invalid(f"{selection.doubt} {remedy}", "dataset")


def check_convolutions(spec: JobSpec, outline: Outline) -> None:
    shape, stages = outline.info.shape, spec.model.convolutions
    reason = "they need rows that are pictures: [height, width] or [height, width, channels]"
    _refuse(stages and len(shape) not in (2, 3), "model.convolutions", reason)
    if stages and len(shape) == 3 and shape[0] <= 4 < min(shape[1:]):
        remedy = "Upload x.transpose(0, 2, 3, 1)"
        raise Invalid(
            f"they need channels last, and rows are {shape}. {remedy}.", "model.convolutions"
        )
    if stem := Stem.of(stages, shape):
        for place, (height, width, _) in enumerate(stem.pictures[:-1]):
            if (most := min(height, width)) < stages[place].pool:
                raise Invalid(
                    f"pictures of {shape[0]} by {shape[1]} pixels are {height} by {width} here, "
                    f"so it can be at most {most}.",
                    f"model.convolutions.{place}.pool",
                )


def _check_augmentation(spec: JobSpec, outline: Outline) -> None:
    if augmentation := spec.training.augmentation:
        reason = "only pictures (uint8, [rows, height, width], channels last) can be distorted"
        _refuse(not outline.info.is_picture, "training.augmentation", reason)
        mirrors = augmentation.flip and outline.traits.subject == "handwriting"
        _refuse(mirrors, "training.augmentation.flip", "a mirrored digit is not the same digit")


def check_target(spec: JobSpec, target: Column) -> None:
    field = "target" if spec.target else "dataset"
    if target.distinct < 2:
        raise Invalid(f"{target.name!r} never varies, so there is nothing to learn.", field)
    if target.type == "date":
        raise Invalid(f"{target.name!r} holds dates. Predict a number or a category.", field)
    if spec.task == "regression" and target.type != "number":
        raise Invalid(f"regression needs numbers, and {target.name!r} holds labels.", "task")
    if spec.task == "classification" and target.distinct > MOST_CLASSES:
        remedy = "Use regression" if target.type == "number" else "Choose another column"
        raise Invalid(
            f"{target.name!r} has {target.distinct:,} different values, over the limit of "
            f"{MOST_CLASSES:,} classes. {remedy}.",
            field,
        )


def _refuse(wrong: object, field: str, reason: str) -> None:
    if wrong:
        raise Invalid(f"{reason}. Leave it out.", field)
