"""What jobs need of a dataset. Tables and arrays each offer it; `kinds` alone tells them apart."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, Self

from numpy.typing import NDArray

from epochal.data.fingerprints import Fingerprints
from epochal.data.protocols import Encoding, Floats, Indices, Schema, Source
from epochal.specs.dataset import Column, DatasetInfo, Roles

if TYPE_CHECKING:
    import polars as pl

Subject = Literal["records", "numbers", "logic", "pictures", "handwriting", "garments"]


class Traits(NamedTuple):
    """What sets a dataset apart, beyond its columns and shape."""

    subject: Subject
    """What its rows show, which decides the defaults."""
    test_rows: int | None = None
    """How many rows a published set keeps for testing. Such a set is used as it is."""
    validation_rows: int | None = None
    """How many it keeps for validation. None leaves that to the job."""
    exhaustive: bool = False
    """Its rows are all that there can be, so they also judge the model."""
    classes: int | None = None
    """Its labels are known to be the whole numbers below this."""
    class_names: Sequence[str] | None = None
    """What those numbers stand for."""

    @property
    def published(self) -> bool:
        return self.test_rows is not None


class Selection(NamedTuple):
    """What a job learns from, and what it predicts."""

    target: Column
    used: list[Column]
    """Empty where a row's values have no names."""
    left_out: dict[str, str]
    """The reason, by column name."""
    schema: Schema
    """How held-out rows are read."""
    width: int
    """About how many inputs the network gets."""
    row_bytes: int
    """About how much memory a row takes during training."""
    doubt: str | None = None
    """Why a column that the job needs cannot be trained on as it is stored."""
    codes: Sequence[str] = ()
    """Used columns of whole numbers that stand for categories, as ids do."""
    texts: Sequence[str] = ()
    """Used columns that are read word by word."""
    word_bytes: int = 0
    """What a row's words take while their weights are learned, which is once for all folds."""
    kept: Sequence[str] = ()
    """Those that stay inputs even if they seem of no use."""
    time: str | None = None
    """The column in which later rows will lie beyond these: `time_column`, or else `date`."""
    entity: str | None = None
    """A column, used or not, that seems to name who or what several rows are about."""
    sure_entity: str | None = None
    """One that plainly does, by its name or the look of its values."""
    possible_ids: Sequence[str] = ()
    """Columns of whole numbers that may do so too, or may be quantities."""
    date: str | None = None
    """One that seems to say when each row came about."""
    id_column: str | None = None
    """The column that names each row, in this file and in later ones."""
    familiar: bool = False
    """The model of init_from has learned from a good part of the rows."""


class Outline(Protocol):
    """What is known of a dataset without loading its rows."""

    @property
    def info(self) -> DatasetInfo: ...

    @property
    def traits(self) -> Traits: ...

    def select(self, roles: Roles) -> Selection:
        """Refuses roles that don't fit, by the field that gave them."""

    def offering(self, inputs: Mapping[str, Any]) -> "Outline":
        """For a model with these `inputs`, from `Encoding.describe`. Refused without them."""

    def assuming(
        self, inputs: Mapping[str, Any], target: str | None, task: str | None
    ) -> "Outline":
        """About what such a model would make of the rows, for planning before they are read."""


class Sent(Source, Protocol):
    def shown(self, names: Sequence[str] | None) -> "pl.DataFrame":
        """After a model has read the rows: these columns, or all, to put beside its answers."""


class Dataset(Source, Protocol):
    """Rows in memory. A `name` is a column's; where only the targets have one, it is unused."""

    @property
    def outline(self) -> Outline: ...

    @property
    def info(self) -> DatasetInfo: ...

    @property
    def test_rows(self) -> Indices | None:
        """Set where the dataset fixes its own test rows."""

    @property
    def validation_rows(self) -> Indices | None: ...

    @property
    def originals(self) -> Indices | None:
        """Where copies may differ slightly: for each row, the first that it is a copy of."""

    def take(self, rows: Indices) -> Self:
        """A copy of these rows."""

    def values(self, name: str | None) -> NDArray[Any]: ...

    def levels(self, name: str | None) -> tuple[list[Any], Indices]:
        """The different values, sorted, and each row's place among them: past the end if empty."""

    def fingerprints(self, schema: Schema, steps: Floats | None = None) -> Fingerprints:
        """Of each row's inputs as such a model reads them, or as rounded to a `grain`."""

    def cell_prints(self, schema: Schema) -> Iterable[Fingerprints]:
        """Of the cells of each input in turn."""

    def grain(self, schema: Schema) -> Floats:
        """A coarse step for each input that a file might hold with fewer digits. Others have 0."""

    def fit(
        self,
        selection: Selection,
        rows: Indices,
        targets: NDArray[Any],
        parent: Encoding | None,
        clusters: Indices | None = None,
    ) -> Encoding:
        """The encoding for training on `rows`: the `parent`'s, if there is one.

        `targets` are their class indices or standardised values. Rows that share one of the
        `clusters` are not independent, so none is encoded with the help of another's target.
        """

    def read(self, encoding: Encoding, rows: Indices) -> NDArray[Any]:
        """The rows' `Inputs.values`, as if the encoding had not learned each one's own target."""

    def as_sent(self) -> Sent:
        """The rows as they were uploaded, for a model to read in its own way."""

    def read_as(self, schema: Schema) -> tuple["Dataset", list[str]]:
        """The dataset as such a model reads it, and the warnings of that reading."""

    def same_cells(self, other: "Dataset") -> bool:
        """Of two whose `dump` is the same: whether every model would read them alike."""

    def dump(self) -> bytes:
        """The stored form. The same rows give the same bytes, whatever file they came from."""
