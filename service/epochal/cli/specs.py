"""A spec from a JSON or YAML file, flags and `--set`, each overriding those before it."""

import csv
import json
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from typer import BadParameter

from epochal.errors import Invalid

# PyYAML follows YAML 1.1, in which 1e-3 is text, `no` is false and 0123 is 83. These follow 1.2.
YAML_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": r"<<",
}


def build_spec(
    file: Path | None, flags: dict[str, Any], settings: Iterable[str], within: str = ""
) -> dict[str, Any]:
    """`flags` and `settings` name fields by dotted path. A flag that is None was not given."""
    spec = _read(file) if file else {}
    for path, value in flags.items():
        if value is not None:
            _put(spec, path, value)
    for path, text in pairs(settings, "--set").items():
        _put(spec, within + path, parse(text, f"--set {path}"))
    return spec


def pairs(settings: Iterable[str], option: str) -> dict[str, str]:
    found = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not (name.strip() and equals):
            raise BadParameter(f"write NAME=VALUE, not {setting!r}.", param_hint=option)
        found[name.strip()] = value
    return found


def names(values: list[str] | None) -> list[str] | None:
    """An option that is repeated, or lists names as a CSV row does."""
    rows = csv.reader(values or [], skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()] if values else None


def parse(text: str | bytes, source: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    import yaml

    try:
        return yaml.load(text, _yaml_loader())
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        reason = " ".join(str(error).split())
        raise Invalid(f"neither JSON nor YAML: {reason}", source) from None


def _read(file: Path) -> dict[str, Any]:
    spec = parse(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes(), str(file))
    if not isinstance(spec, dict) or not all(isinstance(name, str) for name in spec):
        raise Invalid("a spec is a mapping of fields, such as `dataset: mnist`.", str(file))
    return spec


def _put(spec: dict[str, Any], path: str, value: Any) -> None:
    *parents, last = path.split(".")
    for parent in parents:
        if not isinstance(spec.get(parent), dict):
            spec[parent] = {}
        spec = spec[parent]
    spec[last] = value


@cache
def _yaml_loader() -> Any:
    import yaml

    loader: Any = type("Loader", (yaml.SafeLoader,), {"yaml_implicit_resolvers": {}})
    for tag, pattern in YAML_SCALARS.items():
        loader.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(f"({pattern})$"), None)
    return loader
