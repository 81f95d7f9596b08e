"""A file's decimal mark and date order. A column's own cells decide, then the other columns'.

Where nothing decides, `doubts` gets the reason, by the column's name.
"""

import polars as pl

from epochal.data.tables.reading.series import decimal_evidence, order_evidence
from epochal.specs.dataset import DateOrder, DecimalMark, Notation
from epochal.wording import quoted


def decimal_marks(
    columns: dict[str, pl.Series],
    given: DecimalMark | None,
    separator: str | None,
    warnings: list[str],
    doubts: dict[str, str],
) -> dict[str, Notation]:
    evidence = {
        name: decimal_evidence(cells) if cells.dtype == pl.String else (set(), None)
        for name, cells in columns.items()
    }
    in_file = {mark for marks, _ in evidence.values() for mark in marks}
    notations = {}
    for name, (marks, doubtful) in evidence.items():
        marks = {given} if given else marks or in_file
        decimal = next(iter(marks)) if len(marks) == 1 else "."
        if doubtful and len(marks) != 1:
            doubt = f"In column {quoted(name)}, the mark in {quoted(doubtful)}"
            remedy = "Set decimal=point or decimal=comma."
            # Files separated by commas seldom have decimal commas; those with semicolons often do.
            if "," in doubtful and separator == "," and not marks:
                warnings.append(f"{doubt} is taken to group thousands. If not, set decimal=comma.")
            elif "," in doubtful or separator == ";" or len(evidence[name][0]) > 1:
                doubts[name] = f"{doubt} could be decimal or could group thousands. {remedy}"
        cells = columns[name]
        other = "," if decimal == "." else "."
        grouped = cells.dtype == pl.String and cells.str.contains(other, literal=True).any()
        mixed = bool(evidence[name][0] - {decimal})
        notations[name] = Notation(decimal=decimal, thousands=grouped, mixed=mixed)
    return notations


def date_orders(
    columns: dict[str, pl.Series],
    given: DateOrder | None,
    warnings: list[str],
    doubts: dict[str, str],
) -> dict[str, Notation]:
    evidence = {name: order_evidence(cells.cast(pl.String)) for name, cells in columns.items()}
    in_file = {order for fits, _ in evidence.values() if len(fits) == 1 for order in fits}
    notations = {}
    for name, (fits, doubtful) in evidence.items():
        where = f"In column {quoted(name)},"
        orders = {given} if given else set(fits)
        if not given and len(set(fits.values())) > 1:
            examples = " and ".join(map(quoted, fits.values()))
            doubts[name] = (
                f"{where} {examples} have day and month in different orders. Write all dates in "
                "one way, or set date_order to read the others as missing."
            )
            orders = set()
        if len(orders) > 1 and len(orders & in_file) == 1:
            orders &= in_file
        if len(orders) > 1 and doubtful:
            if "." not in doubtful:
                choices = " or ".join(f"date_order={order}" for order in fits)
                doubts[name] = (
                    f"{where} {quoted(doubtful)} could have the day or the month first, and no "
                    f"other date settles it. Set {choices}."
                )
            else:
                orders = {"dmy"}  # as every country that writes dates with points has it
                warnings.append(
                    f"{where} {quoted(doubtful)} is read day first. If not, set date_order=mdy."
                )
        notations[name] = Notation(date_order=orders.pop() if len(orders) == 1 else None)
    return notations
