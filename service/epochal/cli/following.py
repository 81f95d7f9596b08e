"""Following a job or a sweep to its report and the next command to try."""

import json
from typing import TYPE_CHECKING

from epochal.cli.messages import reworded
from epochal.cli.output import note, say, show, show_json
from epochal.cli.remote import remote
from epochal.client import descriptions
from epochal.client.descriptions import Json
from epochal.client.formatting import count, duration

if TYPE_CHECKING:
    from epochal.client import Job, Model, Sweep

LONGEST_EXAMPLE = 400


def follow(work: "Job | Sweep", file: str | None, *, as_json: bool, detach: bool = False) -> None:
    """`file` is what it trains on, if that is at hand."""
    from epochal.client import Unreachable

    if detach:
        show_json(work.raw) if as_json else say(work.id)
        return
    note(f"Following {work.id} on {work.raw['dataset_name']}.")
    try:
        work.wait(progress=True, check=False)
    except (KeyboardInterrupt, Unreachable):
        note(f"Stopped following, but {work.id} goes on.")
        note(f"  Follow it:  {remote.command('watch', work.id)}")
        note(f"  Cancel it:  {remote.command('cancel', work.id)}")
        raise
    model = work.model() if work.has_model else None
    if as_json:
        show_json(work.raw | {"model": model.raw if model else None})
    elif work.raw["status"] == "succeeded":
        _show_outcome(work.raw)
        if model:
            say()
            show(descriptions.model(model.raw, model.insight()))
            say()
            say(f"Next: {_next_command(model, file)}")
    elif model:
        note(f"Its best model so far is kept: {remote.command('models', model.id)}")
    work.check()


def _show_outcome(work: Json) -> None:
    if "trials" in work:
        show(descriptions.sweep(work))
    else:
        done = work["progress"]
        say(f"Trained {count(done['epoch'], 'epoch')} in {duration(done['seconds'])}.", fg="green")
        if cause := work["stopped_by"]:
            say(f"It stopped {descriptions.STOPS[cause]}.")
        if outcome := work["promotion"]:
            colour = "green" if outcome["promoted"] else "yellow"
            say(reworded(descriptions.promotion(work)), fg=colour)


def _next_command(model: "Model", file: str | None) -> str:
    ref = next(iter(model.raw["aliases"]), model.id)
    if file not in (None, "-"):
        return remote.command("predict", ref, file)
    if model.raw["inputs"].get("pixels"):
        return remote.command("predict", ref, "YOUR_IMAGE.png")
    row = json.dumps(model.example_row())
    if len(row) > LONGEST_EXAMPLE:
        return remote.command("predict", ref, "YOUR_ROWS.csv")
    return remote.command("predict", ref, "--row", row)
