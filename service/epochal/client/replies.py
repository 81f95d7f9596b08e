"""The API's replies, typed by the server's own schemas.

Building those schemas would slow every quick command, such as `epochal jobs`. So a record holds
its JSON, and loads its schema only when a field is first read as an attribute.
"""

from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

Json = dict[str, Any]


class Record:
    _schema: ClassVar[str]
    raw: Json
    """The API's own JSON."""

    @classmethod
    def of(cls, raw: Json) -> Self:
        record = cls()
        record.raw = raw
        return record

    @cached_property
    def _typed(self) -> Any:
        return resolve_name(self._schema).model_validate(self.raw)

    if not TYPE_CHECKING:  # A type checker would take any misspelt field for one of these.

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            return getattr(self._typed, name)

        def __iter__(self):
            return iter(self._typed)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.raw]

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.raw == self.raw

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._shown().items())
        return f"{type(self).__name__}({fields})"

    def _shown(self) -> Json:
        return self.raw
