"""/v1/datasets"""

from tempfile import TemporaryFile
from typing import IO

from flask import Response, request
from pydantic import Field

from epochal.errors import Invalid, Unavailable
from epochal.server.api.bodies import await_body, body_chunks
from epochal.server.api.context import service
from epochal.server.api.routing import BINARY, Id, blueprint, no_content, reply
from epochal.server.operations import datasets, uploads
from epochal.specs.dataset import DatasetName, ReadOptions
from epochal.specs.queries import Paging, Query
from epochal.specs.resources import Page, StoredDataset

routes = blueprint("datasets", "/v1/datasets")

_FORM = {"schema": {"type": "object", "properties": {"file": BINARY["schema"]}}}
_BODY = {
    "required": True,
    "content": {"multipart/form-data": _FORM, "application/octet-stream": BINARY},
}


class Upload(Query, ReadOptions):
    name: DatasetName | None = Field(None, description="What specs may call this dataset.")


class Reread(Query, ReadOptions):
    afresh: bool = Field(False, description="Forget the options that it was read with before.")


@routes.post("", request_body=_BODY, responses={201: StoredDataset})
def upload_dataset(query: Upload) -> Response:
    """Upload a CSV, TSV, JSON, Parquet, xlsx, xls, ods or npz file, or a zip or tar of pictures"""
    try:
        with TemporaryFile(prefix="epochal-upload-") as file:  # nameless, so no crash leaves it
            file.writelines(body_chunks("max_upload_bytes", _multipart_file()))
            dataset = uploads.upload_dataset(service(), file, query.name, query)
    except OSError as error:
        raise Unavailable(f"The upload could not be saved: {error.strerror}.") from error
    return reply(dataset, 201, f"/v1/datasets/{dataset.id}")


def _multipart_file() -> IO[bytes] | None:
    if request.mimetype != "multipart/form-data":
        return None
    await_body("max_upload_bytes")
    if "file" not in request.files:
        raise Invalid("a multipart upload needs the file in this field.", "file")
    return request.files["file"].stream


@routes.post("/<id>/reread", responses={200: StoredDataset})
def reread_dataset(path: Id, query: Reread) -> Response:
    """Read a table's stored file again, with corrected options

    The dataset keeps its name, and gets a new id.
    """
    return reply(uploads.reread_dataset(service(), path.id, query, query.afresh))


@routes.get("", responses={200: Page[StoredDataset]})
def list_datasets(query: Paging) -> Response:
    """List uploaded datasets, newest first"""
    return reply(datasets.list_datasets(service(), query))


@routes.get("/<id>", responses={200: StoredDataset})
def get_dataset(path: Id) -> Response:
    """Get a dataset's columns, by its id or name"""
    return reply(datasets.get_dataset(service(), path.id))


@routes.delete("/<id>", responses={204: None})
def delete_dataset(path: Id) -> Response:
    """Delete a dataset that no unfinished work uses"""
    datasets.delete_dataset(service(), path.id)
    return no_content()
