"""Runs a scoring job."""

from collections.abc import Callable

from epochal.data.dataset import Dataset
from epochal.operations.service import Service
from epochal_worker.lease import Lease


def score(service: Service, lease: Lease, load: Callable[[str], Dataset]) -> bool:
    raise NotImplementedError
