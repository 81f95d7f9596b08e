"""Reading and deleting stored models."""

from collections.abc import Sequence

from sqlalchemy import Connection

from epochal.data.builtin import class_names
from epochal.errors import Conflict, Invalid, NotFound
from epochal.model.trained import Model
from epochal.server.operations.downloads import Download, open_download
from epochal.server.operations.service import Service
from epochal.server.store import aliases, models, work
from epochal.server.store.sql import Row
from epochal.specs.job import JobSpec
from epochal.specs.queries import ModelFilter
from epochal.specs.resources import ENDED, Extras, Insight, Page, StoredModel

USUAL_LEVELS = (0.8, 0.9, 0.95, 0.99)


def find_model(connection: Connection, ref: str, field: str) -> Row:
    """The model that a body's `field` names."""
    try:
        return models.get(connection, ref)
    except NotFound as error:
        raise Invalid(str(error), field) from None


def spec_of(connection: Connection, model: Row) -> JobSpec:
    return JobSpec.model_validate(work.get(connection, "job", model["job_id"])["spec"])


def load_model(service: Service, model_id: str) -> Model:
    with service.database.read() as connection:
        return Model.from_bytes(models.content(connection, model_id))


def get_model(service: Service, ref: str) -> StoredModel:
    with service.database.read() as connection:
        return _describe(connection, [models.get(connection, ref)])[0]


def list_models(service: Service, wanted: ModelFilter) -> Page[StoredModel]:
    with service.database.read() as connection:
        rows, cursor = models.page(connection, wanted)
        return Page[StoredModel](items=_describe(connection, rows), next=cursor)


def get_insight(service: Service, ref: str) -> Insight:
    with service.database.read() as connection:
        return Insight(models.insight(connection, models.get(connection, ref)["id"]))


def extras_of(model: Model) -> Extras:
    return Extras(
        coverage=[*filter(model.conformal.reaches, USUAL_LEVELS)] if model.conformal else [],
        explain=bool(model.encoding.variables and model.background),
        positive_class=model.positive_class,
        threshold=model.threshold,
    )


def open_model_file(service: Service, ref: str) -> tuple[str, Download]:
    """A model's id and its safetensors file."""
    with service.database.read() as connection:
        model_id = models.get(connection, ref)["id"]
        return model_id, open_download(service, connection, model_id)


def delete_model(service: Service, ref: str) -> None:
    with service.database.write() as connection:
        model = models.get(connection, ref)
        job = work.get(connection, "job", model["job_id"])
        is_best = job["model_id"] == model["id"]
        if is_best and job["status"] not in ENDED:
            raise Conflict(
                f"{model['id']} is the best model of {job['id']}, which is {job['status']}. "
                "Cancel that job, or wait for it to end."
            )
        models.delete(connection, [model["id"]])
        if is_best:
            work.set_state(connection, "job", job["id"], model_id=None)


def _describe(connection: Connection, rows: Sequence[Row]) -> list[StoredModel]:
    names = aliases.names_by_model(connection, [row["id"] for row in rows])
    return [
        StoredModel.model_validate(
            {**row, "aliases": names[row["id"]]}
            | {"class_names": class_names(row["dataset_name"], row["classes"])}
        )
        for row in rows
    ]
