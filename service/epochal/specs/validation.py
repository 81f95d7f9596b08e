"""Turns pydantic's findings into one error that names the field."""

import re

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from epochal.errors import Invalid
from epochal.specs.base import IN_WORDS

MAX_SHOWN = 5

# Pydantic adds the name of each member of a union to the path: a class, or a type.
_UNION_MEMBER = re.compile(r"[A-Z].*|.*[\[-].*|int|float|str|bool")


def as_invalid(error: ValidationError) -> Invalid:
    findings: dict[str, list[str]] = {}
    for detail in error.errors(include_url=False):
        messages = findings.setdefault(_path(detail), [])
        if (message := _message(detail)) not in messages:
            messages.append(message)
    shown = [(field, ", or ".join(found)) for field, found in findings.items()][:MAX_SHOWN]
    (field, message), *others = shown
    return Invalid("; ".join([message, *(f"{f}: {m}" for f, m in others)]) + ".", field or None)


def _path(detail: ErrorDetails) -> str:
    parts = [str(part) for part in detail["loc"]]
    typed = parts[-1:] if detail["type"] == "extra_forbidden" else []
    inner = parts[1 : len(parts) - len(typed)]
    known = [part for part in inner if not _UNION_MEMBER.fullmatch(part)]
    return ".".join(parts if len(parts) == 1 else [*parts[:1], *known, *typed])[:200]


def _message(detail: ErrorDetails) -> str:
    if detail["type"] == "extra_forbidden":
        return "unknown field (/docs lists the known ones)"
    if words := IN_WORDS.get(detail.get("ctx", {}).get("pattern", "")):
        return words
    message = detail["msg"].removeprefix("Value error, ").rstrip(".")
    return message[:1].lower() + message[1:]
