"""The stored form of a dataset: Parquet for a table, safetensors for arrays."""

import io

import numpy as np
import safetensors.numpy

from epochal.data.dataset import Arrays, Dataset, Table
from epochal.errors import Invalid
from epochal.specs.dataset import DatasetInfo

FORMAT = 1
FORMAT_KEY = "epochal_format"


def dump_dataset(dataset: Dataset) -> bytes:
    """The same rows give the same bytes, whatever file they came from."""
    if isinstance(dataset, Table):
        output = io.BytesIO()
        dataset.frame.rechunk().write_parquet(
            output,
            compression_level=1,
            statistics=False,
            row_group_size=100_000,
            metadata={FORMAT_KEY: str(FORMAT)},
        )
        return output.getvalue()
    tensors = {
        FORMAT_KEY: np.array([FORMAT]),
        "inputs": dataset.inputs,
        "test_rows": dataset.test_rows,
        "validation_rows": dataset.validation_rows,
    }
    if dataset.targets.dtype.kind == "U":  # safetensors has no strings
        tensors["label_characters"] = dataset.targets[:, None].view(np.uint32)
    else:
        tensors["targets"] = dataset.targets
    return safetensors.numpy.save(
        {name: np.ascontiguousarray(array) for name, array in tensors.items() if array is not None}
    )


def restore_dataset(info: DatasetInfo, content: bytes) -> Dataset:
    if info.kind == "table":
        import polars as pl

        _check_format(int(pl.read_parquet_metadata(io.BytesIO(content))[FORMAT_KEY]))
        return Table(info, pl.read_parquet(content))
    tensors = safetensors.numpy.load(content)
    _check_format(int(tensors[FORMAT_KEY][0]))
    if (characters := tensors.get("label_characters")) is not None:
        tensors["targets"] = characters.view(f"U{characters.shape[1]}")[:, 0]
    held_out = tensors.get("test_rows"), tensors.get("validation_rows")
    return Arrays(info, tensors["inputs"], tensors["targets"], *held_out)


def _check_format(version: int) -> None:
    if version > FORMAT:
        raise Invalid(
            f"This dataset is stored in format {version}, and this Epochal reads up to {FORMAT}. "
            "Upgrade Epochal."
        )
