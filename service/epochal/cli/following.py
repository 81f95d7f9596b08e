"""Following a job or a sweep to its report and the next command to try."""

import json
from typing import TYPE_CHECKING

from epochal.cli import views
from epochal.cli.output import count, note, say, show_json
from epochal.cli.remote import remote
from epochal.cli.views import Json
from epochal.client.text import duration

if TYPE_CHECKING:
    from epochal.client import Job, Sweep

LONGEST_EXAMPLE = 400


def follow(work: "Job | Sweep", file: str | None, *, as_json: bool, detach: bool = False) -> None:
    """`file` is what it trains on, if that is at hand."""
    from epochal.client import Unreachable
    from epochal.client.waiting import check_success

    if detach:
        show_json(work.model_dump(mode="json")) if as_json else say(work.id)
        return
    note(f"Following {work.id} on {work.dataset_name}.")
    try:
        work.wait(progress=True, check=False)
    except (KeyboardInterrupt, Unreachable):
        note(f"Stopped following, but {work.id} goes on.")
        note(f"  Follow it:  {remote.command('watch', work.id)}")
        note(f"  Cancel it:  {remote.command('cancel', work.id)}")
        raise
    ended = work.model_dump(mode="json")
    model = work.model() if ended.get("model_id") or ended.get("best_model_id") else None
    report = model.model_dump(mode="json") if model else None
    if as_json:
        show_json(ended | {"model": report})
    elif work.status == "succeeded":
        _show_outcome(ended)
        if model and report:
            say()
            views.show_model(report, model.insight())
            say()
            say(f"Next: {_next_command(report, file)}")
    elif model:
        note(f"Its best model so far is kept: {remote.command('models', model.id)}")
    check_success(ended)


def _show_outcome(work: Json) -> None:
    if "trials" in work:
        views.show_sweep(work)
    else:
        done = work["progress"]
        say(f"Trained {count(done['epoch'], 'epoch')} in {duration(done['seconds'])}.", fg="green")


def _next_command(model: Json, file: str | None) -> str:
    ref = next(iter(model["aliases"]), model["id"])
    if file not in (None, "-"):
        return remote.command("predict", ref, file)
    if model["inputs"].get("pixels"):
        return remote.command("predict", ref, "YOUR_IMAGE.png")
    row = json.dumps(views.example_row(model))
    if len(row) > LONGEST_EXAMPLE:
        return remote.command("predict", ref, "YOUR_ROWS.csv")
    return remote.command("predict", ref, "--row", row)
