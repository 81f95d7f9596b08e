"""Stand-ins for the API's schemas. Type checkers see each schema; a `Record` gets only its name."""

from typing import TYPE_CHECKING


def _deferred(module: str, name: str, *bases: type) -> type:
    return type(name, bases, {"_schema": f"epochal.specs.{module}:{name}"})


if TYPE_CHECKING:
    from epochal.specs.evaluation import Evaluation as Evaluation
    from epochal.specs.resources import Alias as Alias
    from epochal.specs.resources import AliasChange as AliasChange
    from epochal.specs.resources import EpochMetrics as EpochMetrics
    from epochal.specs.resources import Job as Job
    from epochal.specs.resources import Predictions as Predictions
    from epochal.specs.resources import StoredDataset as StoredDataset
    from epochal.specs.resources import StoredModel as StoredModel
    from epochal.specs.resources import Worker as Worker
    from epochal.specs.scoring import Scoring as Scoring
    from epochal.specs.sweep import Sweep as Sweep
    from epochal.specs.sweep import SweepSummary as SweepSummary
else:
    Alias = _deferred("resources", "Alias")
    AliasChange = _deferred("resources", "AliasChange")
    EpochMetrics = _deferred("resources", "EpochMetrics")
    Job = _deferred("resources", "Job")
    Predictions = _deferred("resources", "Predictions")
    StoredDataset = _deferred("resources", "StoredDataset")
    StoredModel = _deferred("resources", "StoredModel")
    Worker = _deferred("resources", "Worker")
    Scoring = _deferred("scoring", "Scoring")
    Evaluation = _deferred("evaluation", "Evaluation")
    SweepSummary = _deferred("sweep", "SweepSummary")
    Sweep = _deferred("sweep", "Sweep", SweepSummary)
