"""What stored models learned from."""

import math
from functools import partial

from epochal.errors import Invalid, NotFound
from epochal.learning.evaluation.evaluate import evaluate
from epochal.learning.lineage import Ancestor, Learned
from epochal.learning.preparation.gathering import gather
from epochal.learning.preparation.parts import divide
from epochal.learning.preparation.recording import record
from epochal.server.operations.datasets import load_dataset
from epochal.server.operations.models import load_model, spec_of
from epochal.server.operations.service import Service
from epochal.server.store import models


def load_ancestor(service: Service, model_id: str) -> Ancestor:
    return Ancestor(load_model(service, model_id), learned_by(service, model_id))


def learned_by(service: Service, model_id: str) -> Learned | None:
    """None for a model that was stored without a record, once its dataset or parent is deleted."""
    with service.database.read() as connection:
        if content := models.record(connection, model_id):
            return Learned.from_bytes(content)
    try:
        learned = _work_out(service, model_id)
    except (Invalid, NotFound):
        return None
    if learned:
        with service.database.write() as connection:
            models.attach_record(connection, model_id, learned.to_bytes())
    return learned


def _work_out(service: Service, model_id: str) -> Learned | None:
    """Models of schema 0001 have no record, and their rows were split by position."""
    with service.database.read() as connection:
        stored = models.get(connection, model_id)
        spec = spec_of(connection, stored)
    parent = load_ancestor(service, spec.init_from) if spec.init_from else None
    if parent and not parent.learned:
        return None
    model = load_model(service, model_id)
    gathered = gather(spec, partial(load_dataset, service), parent.model if parent else None)
    parts = divide(spec, gathered, by_position=True)
    # The split is the model's own if it gives the stored figures. Otherwise no row is safe.
    for name, rows in zip(("validation", "test"), parts.judges(), strict=True):
        if figures := stored["metrics"][name]:
            metric = "log_loss" if "log_loss" in figures else spec.metric
            found = evaluate(model, rows).score(metric) if rows.size else math.nan
            if not math.isclose(found, figures[metric], rel_tol=1e-4):
                parts = parts._replace(train=gathered.whole)
    return record(parts, gathered.selection, model.encoding, parent.learned if parent else None)
