"""Every way in which a model can meet rows. Each gives predictions, or raises `Invalid`."""

import csv
import io
import re
import secrets
from typing import NamedTuple

import pandas as pd
import polars as pl

from epochal import Client
from epochal.errors import Invalid
from epochal.model.trained import Model

BRIEF = {"model": {"hidden": [16], "ensemble": 1}, "training": {"epochs": 30}}
WHOLE = {"test": 0, "validation": 0}
FROZEN = {"epochs": 1, "learning_rate": 1e-30, "weight_decay": 0, "averaging": 0}


class Rows(NamedTuple):
    """Cells as they were written, by column."""

    cells: dict
    separator: str = ","
    encoding: str = "utf-8"

    @property
    def file(self):
        text = io.StringIO()
        rows = [list(self.cells), *zip(*self.cells.values(), strict=True)]
        csv.writer(text, delimiter=self.separator).writerows(rows)
        return text.getvalue().encode(self.encoding)

    @property
    def objects(self):
        return pl.DataFrame(self.cells).to_dicts()


def checked(reply):
    if reply.status_code == 422:
        raise Invalid(reply.json().get("detail") or reply.json()["error"])
    return reply.raise_for_status().json()


class Routes:
    """Trains a regression of `y`. Each route gives its predictions, and its warnings."""

    NAMES = ("json", "csv", "v2", "scoring", "client", "frame", "exported", "exported_frame")
    LABELLED = ("test_dataset", "init_from")

    def __init__(self, service, training, **options):
        self.api, self.url = service.api, service.url
        self.dataset = self.upload(training, **options)
        self.spec = {"dataset": self.dataset, "target": "y", "task": "regression", **BRIEF, **WHOLE}
        self.model = self.api.train(self.spec)["model_id"]

    def upload(self, rows, **options):
        return self.api.upload(rows.file, name=secrets.token_hex(8), **options)["id"]

    def outcome(self, route, rows):
        """The predictions, sorted, and the warnings about cells; or what is wrong with a cell."""
        try:
            predictions, warnings = getattr(self, route)(rows)
        except Invalid as error:
            return _about_a_cell(str(error)) or str(error)
        return sorted(predictions), sorted(filter(None, map(_about_a_cell, warnings)))

    def agreed(self, rows):
        """The outcome, which every route must give."""
        expected = self.outcome("json", rows)
        for route in self.NAMES[1:]:
            assert self.outcome(route, rows) == expected, route
        for route in self.LABELLED if "y" in rows.cells else ():
            outcome = self.outcome(route, rows)
            if isinstance(expected, str):
                assert outcome == expected, route
            else:  # A job does not repeat the warnings about values unlike those of training.
                assert outcome[0] == expected[0], route
                assert outcome[1] == [text for text in expected[1] if "so the pred" not in text]
        return expected

    def json(self, rows):
        return self._predict(json={"inputs": rows.objects})

    def csv(self, rows):
        return self._predict(content=rows.file, headers={"Content-Type": "text/csv"})

    def v2(self, rows):
        inputs = [
            {"name": name, "datatype": "BYTES", "shape": [len(cells)], "data": cells}
            for name, cells in rows.cells.items()
        ]
        reply = checked(self.api.post(f"/v2/models/{self.model}/infer", json={"inputs": inputs}))
        warnings = reply.get("parameters", {}).get("warnings", "")
        return reply["outputs"][0]["data"], warnings.splitlines()

    def scoring(self, rows):
        spec = {"model": self.model, "dataset": self.upload(rows), "format": "parquet", "keep": []}
        path = f"/v1/scorings/{checked(self.api.post('/v1/scorings', json=spec))['id']}"
        if (run := self.api.read(path, wait=240))["error"]:
            raise Invalid(run["error"])
        result = pl.read_parquet(self.api.get(f"{path}/result").content)
        return result["prediction"].to_list(), run["warnings"]

    def client(self, rows):
        with Client(self.url) as client:
            answer = client.predict(self.model, rows.file)
        return answer.predictions, answer.warnings

    def frame(self, rows):
        with Client(self.url) as client:
            answer = client.predict(self.model, pd.DataFrame(rows.cells))
        return answer.predictions, answer.warnings

    def exported(self, rows, form=lambda rows: rows.objects):
        model = Model.from_bytes(self.api.get(f"/v1/models/{self.model}/export").content)
        answer = model.predict(form(rows))
        return answer.predictions, answer.warnings

    def exported_frame(self, rows):
        return self.exported(rows, lambda rows: pd.DataFrame(rows.cells))

    def test_dataset(self, rows):
        return self._reported(self.spec | {"test_dataset": self.upload(rows)})

    def init_from(self, rows):
        spec = {"dataset": self.upload(rows), "init_from": self.model, "training": FROZEN}
        return self._reported(spec | WHOLE)

    def _predict(self, **request):
        reply = checked(self.api.post(f"/v1/models/{self.model}/predict", **request))
        return reply["predictions"], reply["warnings"]

    def _reported(self, spec):
        """A refusal must come at submission: a job that fails later fails the test."""
        job = self.api.finish(checked(self.api.post("/v1/jobs", json=spec)))
        assert job["status"] == "succeeded", job
        pairs = self.api.read(f"/v1/models/{job['model_id']}/insight")["predicted_actual"]
        return [predicted for predicted, _ in pairs], job["warnings"]


def _about_a_cell(message):
    found = re.search(r"Row \d+, column .*", message)
    return found and found[0]
