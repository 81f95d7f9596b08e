"""Work that the disk has no room for is paused, says why, and is resumed when there is room.

Its `lease_until`, which any other change of status clears, tells it from work that a user paused.
"""

import math
import re

from sqlalchemy import Connection, select

from epochal.limits import MB
from epochal.server.store import queue
from epochal.server.store.schema import work
from epochal.server.store.sql import Now, Row
from epochal.server.store.work import get

_WHY = "Paused for lack of disk space"
_is_parked = (work.c.status == "paused") & work.c.lease_until.is_not(None)


def park(connection: Connection, claimed: Row, needed: int | None) -> None:
    """Under the fence. If the room that it needs is unknown, it tries again at growing gaps."""
    row = get(connection, claimed["kind"], claimed["id"])
    queue.request_stop(connection, row, "paused")
    queue.release(connection, queue.owned(claimed), crashed=False)
    if row["requested"]:
        return
    if needed is None:
        delay = min(3600, 5 * 2 ** min(row["attempts"], 10))
        when = f"It tries again in {delay} s"
    else:
        delay, when = 0, f"It goes on when there is room for {math.ceil(needed / MB):,} MB"
    warning = f"{_WHY}. {when}. Delete jobs, models or datasets, or enlarge the database's disk."
    parked = {"warnings": [*row["warnings"], warning], "lease_until": Now() + delay}
    connection.execute(work.update().where(work.c.id == row["id"]).values(parked))


def parked(connection: Connection, free_bytes: int | None) -> dict[str, bool]:
    """The ids of parked work, each with whether it may go on."""
    query = select(work.c.id, work.c.warnings, work.c.lease_until <= Now()).where(_is_parked)
    return {
        work_id: is_due and (free_bytes is None or _needed(warnings[-1]) <= free_bytes)
        for work_id, warnings, is_due in connection.execute(query)
    }


def resume(connection: Connection, work_id: str) -> None:
    query = select(work.c.warnings).where(work.c.id == work_id, _is_parked).with_for_update()
    if (warnings := connection.scalar(query)) is not None:
        queue.settle(connection, work_id, "queued", warnings=_others(warnings))


def forget(connection: Connection, claimed: Row) -> Row:
    """Work that a user has resumed still has the warning."""
    warnings = _others(claimed["warnings"])
    if warnings != claimed["warnings"]:
        connection.execute(work.update().where(work.c.id == claimed["id"]), {"warnings": warnings})
    return {**claimed, "warnings": warnings}


def _others(warnings: list[str]) -> list[str]:
    return [warning for warning in warnings if not warning.startswith(_WHY)]


def _needed(warning: str) -> int:
    found = re.search(r"([\d,]+) MB", warning)
    return int(found[1].replace(",", "")) * MB if found else 0
