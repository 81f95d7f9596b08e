import pytest

from epochal import Client
from tests.samples import write_samples


@pytest.fixture(scope="session")
def client(service):
    with Client(service.url) as client:
        yield client


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder)
    return folder


@pytest.fixture(scope="session")
def churn(client, samples):
    """A model of sales.csv."""
    return client.train(samples / "sales.csv", target="churn")


@pytest.fixture(scope="session")
def digits(client, data_dir):
    return client.train("mnist", samples_per_class=300, model={"hidden": [64]})
