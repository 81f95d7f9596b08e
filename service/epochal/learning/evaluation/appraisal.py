"""Stored models on a dataset that came later: their figures on its unseen rows, and its drift."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from epochal.data.dataset import Dataset
from epochal.data.protocols import Inputs
from epochal.data.tables.reading.names import loosely
from epochal.errors import Invalid, blaming
from epochal.learning.evaluation.drift import FEW_ROWS, drift
from epochal.learning.evaluation.evaluate import Evaluation, difference, evaluate
from epochal.learning.evaluation.summary import Summary
from epochal.learning.identity import entities
from epochal.learning.labelled import Labelled, label
from epochal.learning.lineage import Learned
from epochal.learning.preparation.mistyped import mistyped_warnings
from epochal.learning.preparation.periods import in_time
from epochal.model.decoding import Classes, fit_classes, spell
from epochal.model.trained import Model
from epochal.specs.evaluation import Comparison, Drift, RowCounts
from epochal.specs.job import JobSpec, is_better
from epochal.wording import counted_rows, first_warnings, listed


class Entrant(NamedTuple):
    id: str
    model: Model
    spec: JobSpec
    learned: Learned | None


class Appraisal(NamedTuple):
    rows: RowCounts
    metrics: dict[str, Any] | None
    against: Comparison | None
    drift: list[Drift]
    warnings: list[str]


def appraise(dataset: Dataset, entrants: Sequence[Entrant], summary: Summary | None) -> Appraisal:
    """`entrants` are the model, whose training rows `summary` is of, and at most one rival."""
    own = entrants[0]
    with blaming("dataset"):
        inputs, source = read_for(own.model, dataset)
    total = len(inputs.values)
    warnings = first_warnings(inputs.warnings)
    drifts = _drift(own, summary, inputs, warnings)
    del inputs

    counts = RowCounts(total=total, scored=0, learned=0, unlabelled=total, unknown_class=0)
    results: list[Evaluation] = []
    if source:
        sources = [source, *(_as_rival_reads(dataset, it, total, warnings) for it in entrants[1:])]
        if rows := _fair_rows(entrants, sources, counts, warnings):
            warnings += mistyped_warnings(rows, own.model.encoding)
            for entrant, its_own in zip(entrants, sources, strict=True):
                results.append(evaluate(entrant.model, rows._replace(source=its_own)))
    else:
        target = own.model.encoding.target
        named = f" {target!r}" if target else ""
        warnings.append(f"The dataset lacks the target{named}, so only drift is reported.")
    metrics = msgspec.to_builtins(results[0].figures) if results else None
    against = _comparison(entrants, results) if entrants[1:] else None
    return Appraisal(counts, metrics, against, drifts, list(dict.fromkeys(warnings)))


def read_for(model: Model, dataset: Dataset) -> tuple[Inputs, Dataset | None]:
    """The model's inputs, and the dataset as the model reads it if that has targets."""
    encoding = model.encoding
    try:
        source, warnings = dataset.read_as(encoding.schema.labelled())
        source.values(encoding.target)
    except Invalid:
        names = {loosely(column.name) for column in dataset.info.columns}
        if encoding.target and loosely(encoding.target) in names:
            raise
        return encoding.read(dataset.as_sent()), None
    inputs = encoding.read(source)
    return inputs._replace(warnings=[*warnings, *inputs.warnings]), source


def _as_rival_reads(dataset: Dataset, rival: Entrant, total: int, warnings: list[str]) -> Dataset:
    with blaming("against"):
        inputs, source = read_for(rival.model, dataset)
        if source is None or len(inputs.values) != total:
            raise Invalid("the two models find different rows or targets in the dataset's file.")
    found = first_warnings(inputs.warnings)
    warnings += [f"against: {text}" for text in found if text not in warnings]
    return source


def _drift(own: Entrant, summary: Summary | None, rows: Inputs, warnings: list[str]) -> list[Drift]:
    if summary is None:
        warnings.append(
            f"Drift is not reported: {own.id} has no summary of its training rows, "
            "and its dataset is deleted."
        )
        return []
    found = drift(summary, own.model.encoding, rows.values)
    if drifted := [item.column for item in found if item.drifted]:
        warnings.append(f"Drifted from the training rows: {listed(drifted)}.")
    elif len(rows.values) < FEW_ROWS:
        warnings.append(f"With fewer than {FEW_ROWS} rows, only gross drift would show.")
    return found


def _fair_rows(
    entrants: Sequence[Entrant], sources: list[Dataset], counts: RowCounts, warnings: list[str]
) -> Labelled | None:
    """Those with a target that no entrant learned from, if any. The others go into `counts`."""
    own, source = entrants[0], sources[0]
    target = own.model.encoding.target
    if not (levels := source.levels(target)[0]):
        warnings.append("No row has a value for the target, so only drift is reported.")
        return None
    classes = fit_classes([*map(spell, levels)], False) if own.model.classes else None
    rows = label(source, target, classes, "dataset", warnings)
    counts.unlabelled -= rows.size

    unseen = rows.rows
    for entrant, its_own in zip(entrants, sources, strict=True):
        if entrant.learned is None:
            warnings.append(
                f"What {entrant.id} learned from is not known, since its dataset is deleted. "
                "Any such rows here make it look better than it is."
            )
        elif not source.outline.traits.exhaustive:
            unseen = unseen[~entrant.learned.seen(entrant.model, its_own)[unseen]]
    counts.learned = rows.size - len(unseen)
    if counts.learned:
        who = "one of the models" if entrants[1:] else "the model"
        rest = "" if len(unseen) else " No row is left to score: give rows that are new."
        warnings.append(f"Left out {counted_rows(counts.learned)} that {who} learned from.{rest}")

    rows = rows._replace(rows=unseen)
    if classes:
        rows = _of_known_classes(rows, classes, entrants, warnings)
    counts.scored, counts.unknown_class = rows.size, len(unseen) - rows.size
    return _clustered(rows, own.spec) if rows.size else None


def _clustered(rows: Labelled, spec: JobSpec) -> Labelled:
    """For the intervals, as in the job's own report, if the dataset has the column."""
    if spec.group_column:
        with suppress(Invalid):
            rows = rows._replace(clusters=entities(rows.source, spec.group_column))
    return in_time(rows, spec.time_column) if spec.time_column else rows


def _of_known_classes(
    rows: Labelled, found: Classes, entrants: Sequence[Entrant], warnings: list[str]
) -> Labelled:
    """A class that only one entrant has is kept, and counts against the other."""
    own, *rival = (it.model.decoding for it in entrants if isinstance(it.model.decoding, Classes))
    added = [text for other in rival for text in own.lacking(other.spellings)]
    known = fit_classes([*own.spellings, *added], False) if added else own
    targets = np.append(known.indices(found.spellings), np.int32(-1))[rows.all_targets]
    is_known = targets[rows.rows] >= 0
    if count := int(np.sum(~is_known)):
        names = [found.spellings[index] for index in np.unique(rows.targets[~is_known])]
        warnings.append(
            f"Left out {counted_rows(count)} ({count / rows.size:.1%}) whose class the model "
            f"lacks, and would always get wrong: {listed(names)}. It has {listed(own.spellings)}."
        )
    return rows._replace(rows=rows.rows[is_known], all_targets=targets, classes=known)


def _comparison(entrants: Sequence[Entrant], results: list[Evaluation]) -> Comparison:
    own, rival = entrants
    metric, metrics, gaps, better = own.spec.metric, None, None, None
    if results:
        metrics, gaps = results[1].figures, difference(*results)
        if (interval := gaps[metric].interval) and interval[0] * interval[1] > 0:
            better = own.id if is_better(metric, gaps[metric].value, 0) else rival.id
    stored = msgspec.to_builtins({"metrics": metrics, "difference": gaps})
    return Comparison(model_id=rival.id, metric=metric, better=better, **stored)
