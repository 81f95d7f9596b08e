"""What each release stored opens, whole, in this one."""

import gzip
import json

import numpy as np
import pytest

from harness.stack import open_stack
from tests.server.freeze import FOLDER, ROWS, SLOW


@pytest.mark.parametrize("release", sorted(path.stem for path in FOLDER.glob("*.json")))
def test_a_frozen_database_serves_resumes_and_trains(release, tmp_path):
    facts = json.loads((FOLDER / f"{release}.json").read_text())
    content = gzip.decompress((FOLDER / f"{release}.db.gz").read_bytes())
    (tmp_path / "epochal.db").write_bytes(content)
    with open_stack(home=tmp_path) as stack:
        stack.serve()
        api = stack.api
        probabilities = api.predict("shop", ROWS)["probabilities"]
        np.testing.assert_allclose(probabilities, facts["probabilities"], atol=1e-5)
        assert api.read(f"/v1/sweeps/{facts['sweep']}")["best_model_id"] == facts["best_model_id"]
        api.train(api.read(f"/v1/jobs/{facts['trained']}")["spec"])

        resumed = api.finish(api.post(f"/v1/jobs/{facts['paused']}/resume").json())
        assert (resumed["status"], resumed["attempts"]) == ("succeeded", 2)
        epochs = [row["epoch"] for row in api.items(f"/v1/jobs/{resumed['id']}/metrics")]
        assert epochs == list(range(1, SLOW["training"]["epochs"] + 1))
