"""The server's messages, with flags and commands in the place of its fields and routes."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from epochal.client.display import rewording

FLAGGED = (
    "target|ignore|keep|task|time_column|group_column|refit|folds|class_weights|positive_class"
    "|threshold|init_from|max_seconds|coverage|explain|against"
)
READ_OPTIONS = "columns|header|encoding|separator|decimal|date_order|types|sheet|size"
REWORDINGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"GET /v1/aliases lists": "`epochal alias` lists",
    r"GET /v1/(jobs|models|datasets|sweeps|evaluations) lists": r"`epochal \1` lists",
    r" GET /v1/\w+ lists them\.": "",
    r"or the id or name of one uploaded to POST \S+": "a file, or one from `epochal datasets`.",
    r"PUT its best_model_id to /v1/aliases, .*": "give its best model to `epochal alias`.",
    r'"f1", \{"recall": 0.8\} or \{"precision": 0.5\}': "f1, recall=0.8 or precision=0.5",
    r'\{"costs": \{"false_positive": 1, "false_negative": 10\}\}': "costs=1:10",
    r'Add "folds": (\d+) to `base`': r"Add `--folds \1`",
    r"Set it in `base`": "Give it with `--set`",
    r"Set `validation` above 0": "Give `--set validation=0.2`",
    r"`(validation|test_dataset|samples_per_class)`": r"`--set \1=...`",
    rf"\b(set|Set|with|as in|or) ((?:{READ_OPTIONS})=)": r"\1 --read \2",
    r"\b([Ss])et --read": lambda found: f"{'add' if found[1] == 's' else 'Add'} --read",
    rf"(?<=`)({FLAGGED})(?=`)": lambda found: _flag(found[1]),
    rf"^(?:base\.)?({FLAGGED})(?=: (?!unknown field))": lambda found: _flag(found[1]),
}


def reworded(message: str) -> str:
    for pattern, replacement in REWORDINGS.items():
        message = re.sub(pattern, replacement, message)
    return message


@contextmanager
def rewording_progress() -> Iterator[None]:
    """For the warnings that the client shows while it waits."""
    usual = rewording.set(reworded)
    try:
        yield
    finally:
        rewording.reset(usual)


def _flag(field: str) -> str:
    return f"--{field.replace('_', '-')}"
