"""How soon the dashboard's pages show, with 10,000 jobs stored and one of 100,000 epochs."""

import sqlite3
import statistics
import sys
from contextlib import closing
from pathlib import Path

from benchmarks.service import print_table, running_service
from tests.dashboard.browser import find_chromium, open_browser

JOBS = 10_000
EPOCHS = 100_000
REPEATS = 5

# Resolves to the time from the start of navigation until the content and its charts are painted.
STOPWATCH = """
window.shown = new Promise((resolve) => requestAnimationFrame(function look() {
  const isDrawn = (chart) => chart.querySelector("canvas");
  const isReady = document.querySelector("main:not([aria-busy])");
  if (!isReady || ![...document.querySelectorAll(".chart")].every(isDrawn)) {
    return requestAnimationFrame(look);
  }
  setTimeout(() => resolve(performance.now()));
}));
"""


def copy_row(database, table, row_id, **changed):
    """Add copies of a row. `changed` holds SQL for some columns, in which `n` counts the copies."""
    names = [name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")]
    names.remove("seq")
    values = ", ".join(changed.get(name, name) for name in names)
    database.execute(
        "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?) "
        f"INSERT INTO {table} ({', '.join(names)}) SELECT {values} FROM {table}, copies "
        "WHERE id = ?",
        (JOBS, row_id),
    )


def store_copies(stack, job):
    job_id, model_id = "printf('job_%016x', n)", "printf('model_%016x', n)"
    path = Path(stack.env["EPOCHAL_HOME"]) / "epochal.db"
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        copy_row(database, "jobs", job["id"], id=job_id, model_id=model_id)
        copy_row(database, "models", job["model_id"], id=model_id, job_id=job_id)


def milliseconds(context, url):
    with context.new_page() as page:
        page.add_init_script(STOPWATCH)
        page.goto(url, wait_until="commit")
        shown = page.evaluate("shown")
        assert page.locator("main [role=alert]").count() == 0, page.inner_text("main")
        return shown


def time_page(browser, url):
    """The medians with an empty cache, and with the static files cached."""
    first, again = [], []
    for _ in range(REPEATS):
        with browser.new_context() as context:
            first.append(milliseconds(context, url))
            again.append(milliseconds(context, url))
    return [f"{statistics.median(times):.0f}" for times in (first, again)]


def main():
    if not find_chromium():
        sys.exit("This benchmark needs chromium on PATH.")
    with running_service() as stack, open_browser() as browser:
        training = {"epochs": EPOCHS, "early_stopping": None}
        long = stack.api.train({"dataset": "xor", "training": training}, seconds=900)
        short = stack.api.train({"dataset": "xor"})
        store_copies(stack, short)
        pages = {
            "Jobs": "/",
            "Jobs, a status that none has": "/?status=failed",
            f"A job of {EPOCHS:,} epochs": f"/jobs/{long['id']}",
            "That job beside another": f"/compare?job={long['id']}&job={short['id']}",
            "Models": "/models",
            "A model": f"/models/{long['model_id']}",
            "New job": "/new",
        }
        print_table(
            [f"Page, with {JOBS:,} jobs stored", "First visit (ms)", "Later visits (ms)"],
            ([name, *time_page(browser, stack.url + path)] for name, path in pages.items()),
        )


if __name__ == "__main__":
    main()
