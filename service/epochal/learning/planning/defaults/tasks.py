"""The default task, and what a task decides."""

from epochal.specs.dataset import Column
from epochal.specs.job import Fields, Task

TASK_FIELDS: dict[Task, Fields] = {
    "classification": {},
    "regression": {
        "model": {"output": "linear", "loss": "squared_error"},
        "training": {"label_smoothing": 0.0},
        "metric": "rmse",
    },
}
_MOST_INTEGER_CLASSES = 20


def infer_task(target: Column, rows: int) -> Task:
    if target.type != "number" or target.distinct <= 2:
        return "classification"
    # Classes repeat; measurements that happen to be whole numbers mostly don't.
    few = target.integer and target.distinct <= min(_MOST_INTEGER_CLASSES, max(5, rows // 5))
    return "classification" if few else "regression"
