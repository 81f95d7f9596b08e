"""The values of options, and the spec that a file, flags and `--set` make together."""

import csv
import json
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from typer import BadParameter

from epochal.errors import Invalid


def build_spec(
    file: Path | None, flags: dict[str, Any], settings: Iterable[str], within: str = ""
) -> dict[str, Any]:
    """Each source overrides those before it, by dotted path. A flag that is None was not given."""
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


def read_options(settings: list[str] | None) -> dict[str, Any]:
    """They become keywords of the client's calls, and so must not name its other parameters."""
    if not settings:
        return {}
    from epochal.specs.dataset import ReadOptions

    options, known = pairs(settings, "--read"), ReadOptions.model_fields
    if unknown := sorted(options.keys() - known):
        raise Invalid(f"unknown field. --read takes {', '.join(known)}.", unknown[0])
    return options


def names(values: list[str] | None) -> list[str] | None:
    """An option that is repeated, or lists names as a CSV row does."""
    rows = csv.reader(values or [], skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()] if values else None


def class_weights_of(text: str | None) -> Any:
    """`balanced`, a mapping, or `LABEL=WEIGHT,...`, in which a label is text as it stands."""
    if text is None or text == "balanced" or text.startswith("{"):
        return text and parse(text, "--class-weights")
    given = [pair.rpartition("=") for pair in names([text]) or []]
    if not (given and all(label for label, _, _ in given)):
        raise BadParameter("write balanced, or yes=5,no=1.", param_hint="--class-weights")
    return {label.strip(): parse(weight, "--class-weights") for label, _, weight in given}


def threshold_of(text: str | None) -> Any:
    if text is None:
        return None
    with suppress(ValueError):
        match re.split("[=:]", text):
            case ["recall" | "precision" as goal, share]:
                return {goal: float(share)}
            case ["costs", alarm, miss]:
                return {"costs": {"false_positive": float(alarm), "false_negative": float(miss)}}
            case _:
                return text if text == "f1" else json.loads(text) if "{" in text else float(text)
    raise BadParameter(
        "write a probability such as 0.3, f1, recall=0.8, precision=0.5 or costs=1:10.",
        param_hint="--threshold",
    )


def parse(text: str | bytes, source: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    from ruamel.yaml.error import YAMLError

    try:
        return _yaml().load(text)
    except (YAMLError, AssertionError, TypeError, ValueError, RecursionError) as error:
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


def _yaml() -> Any:
    """A reader that leaves dates, and codes such as 02134, as the text that a table would hold."""
    from ruamel.yaml import YAML

    def whole_number(constructor: Any, node: Any) -> Any:
        is_code = re.match("[-+]?0.", node.value)
        return node.value if is_code else constructor.construct_yaml_int(node)

    yaml = YAML(typ="safe", pure=True)
    yaml.constructor.add_constructor("tag:yaml.org,2002:int", whole_number)
    for tag in ("timestamp", "value"):  # The second is a lone `=`.
        yaml.constructor.add_constructor(f"tag:yaml.org,2002:{tag}", lambda _, node: node.value)
    return yaml
