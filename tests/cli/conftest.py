from tests.client.conftest import churn, client, digits, samples  # noqa: F401
