"""Data frames. pandas needs pyarrow to write Parquet, so its frames go through Polars."""

from typing import TYPE_CHECKING, Any

from epochal.errors import Invalid

if TYPE_CHECKING:
    import polars as pl


def is_frame(data: Any) -> bool:
    return hasattr(type(data), "columns")


def to_polars(frame: Any) -> "pl.DataFrame":
    """The columns of a pandas or Polars frame. A pandas index is left out."""
    import polars as pl

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        columns = frame.lazy().collect().get_columns()
        return pl.DataFrame([_as_text(c) if c.dtype == pl.Object else c for c in columns])
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise Invalid(f"The data frame has two columns named {twice!r}. Rename or drop one.")
    return pl.DataFrame([_column(str(name), values) for name, values in frame.items()])


def target_name(y: Any) -> str:
    name = y.columns[0] if is_frame(y) else getattr(y, "name", None)
    return "y" if name in (None, "") else str(name)


def with_target(frame: "pl.DataFrame", y: Any) -> "pl.DataFrame":
    import polars as pl

    name = target_name(y)
    if hasattr(y, "to_frame") or is_frame(y):
        targets = to_polars(y if is_frame(y) else y.to_frame())
    else:
        targets = pl.Series(y, strict=False).to_frame()
    if targets.shape != (len(frame), 1):
        raise Invalid(f"give one target for each of the {len(frame):,} rows.", "y")
    if name in frame.columns:
        raise Invalid(f"the frame has a column {name!r} already. Drop it, or leave y out.", "y")
    return frame.with_columns(targets.to_series().alias(name))


def _column(name: str, values: Any) -> "pl.Series":
    import polars as pl

    kind = values.dtype.kind
    if kind in "iuf":
        numbers = values.to_numpy(float, na_value=float("nan")) if values.hasnans else values
        return pl.Series(name, numbers.__array__(), nan_to_null=True)
    if kind == "m":
        return _column(name, values.dt.total_seconds())
    if kind == "M":
        utc = values.dt.tz_convert(None) if values.dt.tz else values
        return pl.Series(name, utc.to_numpy("datetime64[us]"))
    if kind == "b" or (kind == "O" and _all_booleans(values.dropna())):
        return pl.Series(name, values.to_numpy(object, na_value=None).tolist(), pl.Boolean)
    text = values.astype("string").to_numpy(object, na_value=None)
    return pl.Series(name, text.tolist(), pl.String)


def _as_text(objects: "pl.Series") -> "pl.Series":
    import polars as pl

    return pl.Series(objects.name, [None if x is None else str(x) for x in objects], pl.String)


def _all_booleans(values: Any) -> bool:
    """pandas holds booleans with gaps as Python's objects."""
    return len(values) > 0 and all(isinstance(value, bool) for value in values)
