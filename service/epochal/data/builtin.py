"""The datasets that need no upload."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.data.arrays.dataset import Arrays
from epochal.data.arrays.outline import ArrayOutline
from epochal.data.dataset import Subject, Traits
from epochal.data.images.idx import Source, load_idx
from epochal.specs.dataset import Column, DatasetInfo

MNIST = Source(
    "mnist",
    mirrors=(
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
    ),
    sha256=(
        "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
        "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
        "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
        "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
    ),
)
FASHION_MNIST = Source(
    "fashion-mnist",
    mirrors=("http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",),
    sha256=(
        "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
        "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
        "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
        "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
    ),
)
GARMENTS = (
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
)


class _Builtin(NamedTuple):
    outline: ArrayOutline
    load: Callable[[Path, Path], tuple[NDArray[Any], NDArray[Any]]]


def _outline(rows: int, shape: tuple[int, ...], classes: int, traits: Traits) -> ArrayOutline:
    label = Column(name="label", type="category", missing=0, distinct=classes, integer=True)
    info = DatasetInfo(
        kind="arrays", rows=rows, columns=[label], shape=list(shape), pixels=len(shape) == 2
    )
    return ArrayOutline(info, traits._replace(classes=classes))


def _corners(rows: int, traits: Traits) -> _Builtin:
    return _Builtin(_outline(rows, (2,), 2, traits), lambda *_: _xor(rows, not traits.exhaustive))


def _pictures(source: Source, subject: Subject, names: Sequence[str] | None = None) -> _Builtin:
    rows = source.train_rows + source.test_rows
    traits = Traits(subject, source.test_rows, class_names=names)
    return _Builtin(_outline(rows, source.shape, 10, traits), partial(load_idx, source))


_SETS = {
    "xor": _corners(4, Traits("logic", test_rows=0, validation_rows=0, exhaustive=True)),
    "xor-blobs": _corners(4000, Traits("logic", test_rows=1000, validation_rows=1000)),
    MNIST.name: _pictures(MNIST, "handwriting"),
    FASHION_MNIST.name: _pictures(FASHION_MNIST, "garments", GARMENTS),
}
BUILTIN = {name: builtin.outline for name, builtin in _SETS.items()}


def class_names(dataset_name: str, classes: Sequence[Any] | None) -> list[str] | None:
    """Of a model that was trained on this dataset."""
    names = BUILTIN[dataset_name].traits.class_names if dataset_name in BUILTIN else None
    return list(names) if names and classes == list(range(len(names))) else None


def load_builtin(name: str, data_dir: Path, cache_dir: Path) -> Arrays:
    """Missing files are downloaded to `data_dir`, or to `cache_dir` if that is read-only."""
    outline, load = _SETS[name]
    info, traits = outline.info, outline.traits
    inputs, targets = load(data_dir, cache_dir)
    inputs.flags.writeable = False  # Workers share one copy between jobs.
    end, held = info.rows - (traits.test_rows or 0), traits.validation_rows
    validation_rows = None if held is None else np.arange(end - held, end)
    test_rows = np.arange(end, info.rows)
    return Arrays(info, inputs, targets.astype(np.int64), test_rows, validation_rows, traits)


def _xor(rows: int, blobs: bool) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """The four corners in turn, or points scattered around them."""
    corners = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (rows // 4, 1))
    points = corners
    if blobs:
        # Unlike Generator, RandomState gives the same numbers in every version of NumPy.
        # The seed is the first on which the ideal rule scores its usual 95.6% on all three splits.
        points = 4 * corners - 2 + np.random.RandomState(2).standard_normal(corners.shape)
    return points.astype(np.float32), corners[:, 0] ^ corners[:, 1]
