import pytest

from epochal.data.builtin import load_builtin
from tests.server.serving.customers import as_csv, customers

SMALL = {"model": {"hidden": [16], "ensemble": 2}, "training": {"epochs": 8}}


@pytest.fixture(scope="session")
def table(api):
    return api.upload(as_csv(customers(600)))["id"]


@pytest.fixture(scope="session")
def plan_model(api, table):
    return api.train({"dataset": table, "target": "plan", "ignore": ["worth"], **SMALL})["model_id"]


@pytest.fixture(scope="session")
def worth_model(api, table):
    return api.train({"dataset": table, "target": "worth", "ignore": ["plan"], **SMALL})["model_id"]


@pytest.fixture(scope="session")
def xor_model(api):
    return api.train({"dataset": "xor"})["model_id"]


@pytest.fixture(scope="session")
def mnist_model(api, data_dir):
    spec = {"dataset": "mnist", "model": {"hidden": [64]}, "training": {"epochs": 1}}
    return api.train(spec)["model_id"]


@pytest.fixture(scope="session")
def digits(data_dir):
    """Twenty test images, and their labels."""
    mnist = load_builtin("mnist", data_dir, data_dir)
    rows = mnist.test_rows[:20]
    return mnist.inputs[rows], mnist.targets[rows].tolist()
