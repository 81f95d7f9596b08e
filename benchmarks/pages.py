"""How soon the dashboard's pages show, with 10,000 jobs stored and one of 100,000 epochs."""

import sqlite3
import statistics
import sys
from contextlib import closing
from pathlib import Path

from benchmarks.service import print_table, running_service
from harness.browser import find_chromium, open_browser
from harness.sample_tables import TARGET, marked_up_table

JOBS = 10_000
EPOCHS = 100_000
REPEATS = 5

# Resolves to the time from the start of navigation until the content and its charts are painted.
STOPWATCH = """
window.shown = new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error("The page did not show within a minute.")), 60_000);
  new MutationObserver(() => {
    const isDrawn = (chart) => chart.querySelector("canvas");
    const isReady = document.querySelector("main:not([aria-busy])");
    if (isReady && [...document.querySelectorAll(".chart")].every(isDrawn)) {
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    }
  }).observe(document, { subtree: true, childList: true });
});
"""


def copy_row(database, table, row_id, **changed):
    """Add copies of a row. `changed` holds SQL for some columns, in which `n` counts the copies."""
    names = [name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")]
    names = [name for name in names if name != "seq"]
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
        copy_row(database, "work", job["id"], id=job_id)
        copy_row(database, "jobs", job["id"], id=job_id, model_id=model_id)
        copy_row(database, "models", job["model_id"], id=model_id, job_id=job_id)


def milliseconds(tab, url):
    tab.goto(url, wait_until="commit")
    shown = tab.evaluate("shown")
    assert tab.locator("main > [role=alert]").count() == 0, tab.inner_text("main")
    return shown


def time_page(tab, url):
    """The medians with an empty cache, and with the static files cached."""
    devtools, first, again = tab.context.new_cdp_session(tab), [], []
    for _ in range(REPEATS):
        devtools.send("Network.clearBrowserCache")
        first.append(milliseconds(tab, url))
        again.append(milliseconds(tab, url))
    devtools.detach()
    return [f"{statistics.median(times):.0f}" for times in (first, again)]


def main():
    if not find_chromium():
        sys.exit("This benchmark needs chromium on PATH.")
    with running_service() as stack, open_browser() as browser:
        table = stack.api.upload(marked_up_table())
        spec = {"dataset": table["id"], "target": TARGET, "model": {"hidden": [4], "ensemble": 1}}
        training = {"epochs": EPOCHS, "batch_size": "full", "early_stopping": None}
        long = stack.api.train(spec | {"training": training}, seconds=600)
        short = stack.api.train(spec)
        store_copies(stack, short)
        pages = {
            "Jobs": "/",
            "Jobs, a status that none has": "/?status=failed",
            "Jobs, a search that none matches": "/?search=no+such",
            "Jobs, such a search outside ASCII": "/?search=%C3%A9t%C3%A9",
            f"A job of {EPOCHS:,} epochs": f"/jobs/{long['id']}",
            "That job beside another": f"/compare?job={long['id']}&job={short['id']}",
            "Models": "/models",
            "Models, a search that none matches": "/models?search=no+such",
            "A model": f"/models/{long['model_id']}",
            "New job": "/new",
        }
        tab = browser.new_page()
        tab.add_init_script(STOPWATCH)
        print_table(
            [f"Page, with {JOBS:,} jobs stored", "Empty cache (ms)", "Cached (ms)"],
            ([name, *time_page(tab, stack.url + path)] for name, path in pages.items()),
        )


if __name__ == "__main__":
    main()
