"""What the commands that talk to a server share."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

if TYPE_CHECKING:
    from epochal.client import Client

AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Read = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="How to read the file, such as date_order=dmy."),
]
Limit = Annotated[
    int, Option("--limit", "-n", min=0, metavar="N", help="List this many, or with 0 all.")
]


class Remote:
    """The server that `--url` names, if it was given."""

    url: str | None = None

    def client(self) -> "Client":
        from epochal.client import Client

        return Client(self.url)

    def command(self, *words: object) -> str:
        """An `epochal` command to paste."""
        option = ["--url", self.url] if self.url else []
        # `make run` installs into a virtual environment that is not on the PATH.
        is_off_path = Path(sys.argv[0]).name == "epochal" and not shutil.which("epochal")
        return shlex.join([sys.argv[0] if is_off_path else "epochal", *option, *map(str, words)])


remote = Remote()


def kind_of(resource_id: str, *kinds: str) -> str:
    """An id begins with its kind, which is also the name of the `Client` method that fetches it."""
    kind = resource_id.partition("_")[0]
    if kind not in kinds:
        starts = ", ".join(f"{kind}_" for kind in kinds)
        raise BadParameter(f"{resource_id!r} is not an id. Those here start with one of {starts}.")
    return kind


def find(resource_id: str, *kinds: str) -> Any:
    """The handle of an id of one of these kinds."""
    return getattr(remote.client(), kind_of(resource_id, *kinds))(resource_id)
