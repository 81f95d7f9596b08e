"""Finding jobs and models, and comparing jobs."""

import re

import pytest
from playwright.sync_api import expect

from harness.browser import visit
from harness.sample_tables import to_csv
from tests.server.dashboard.steps import forgive_failed_requests, press

LONG = "churn of the northern region, with prices of the third quarter and the weather, version"
SMALL = {"target": "y", "model": {"hidden": [4]}}


def line(slope):
    return to_csv([("x", "y"), *((n / 7, slope * n + 0.5) for n in range(60))])


@pytest.fixture(scope="module")
def regions(api):
    """Jobs of 12 and 20 epochs, on two datasets of one name."""
    jobs = []
    for epochs, tag in (12, "Été"), (20, "winter"):
        api.delete("/v1/datasets/regions.csv")
        api.upload(line(epochs), name="regions.csv")
        training = {"epochs": epochs, "early_stopping": None}
        about = {"name": f"{LONG} {epochs}", "tags": [tag], "training": training}
        jobs.append(api.train(SMALL | about | {"dataset": "regions.csv"}))
    return jobs


@pytest.mark.parametrize(("path", "key"), [("/", "id"), ("/models", "model_id")])
def test_search_by_name_tag_and_dataset(page, regions, path, key):
    summer, winter = (re.compile(job[key]) for job in regions)
    visit(page, path)
    for words, found in [
        ("NORTHERN 20", [winter]),
        ("regions.c", [winter, summer]),
        ("northern 100%", []),
        ("éTÉ", [summer]),
    ]:
        page.get_by_role("searchbox").fill(words)
        expect(page.locator("tbody tr")).to_have_text(found)
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("éTÉ")
    expect(page.locator("tbody tr")).to_have_text([summer])


@pytest.mark.parametrize("path", ["/", "/models"])
def test_long_names_are_shown_to_their_ends_on_a_phone(page, regions, path):
    page.set_viewport_size({"width": 360, "height": 800})
    visit(page, f"{path}?search=northern")
    cell = page.locator("td", has=page.get_by_role("link", name=f"{LONG} 20"))
    assert cell.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    assert page.locator(".scroll").evaluate("list => list.scrollWidth <= list.clientWidth")
    expect(page.locator("tbody tr").first).to_contain_text("yregression" if path != "/" else "· y")


def test_trials_are_folded_away_and_a_pruned_one_is_called_so_everywhere(page, api):
    # Trials that learn at ever lower rates fall behind those before them.
    rates = {"choices": [0.03, 0.02, 0.01, 0.009, 0.008, 1e-6, 1e-7, 1e-8]}
    base = {"dataset": "xor-blobs", "metric": "log_loss", "model": {"hidden": [8]}}
    spec = {"base": base | {"training": {"epochs": 16}}, "sampler": "grid", "parallel": 1}
    spec |= {"space": {"training.learning_rate": rates}, "name": "folded"}
    sweep = api.post("/v1/sweeps", json=spec).raise_for_status().json()
    trials = api.read(f"/v1/sweeps/{sweep['id']}", wait=240)["trials"]
    pruned = [trial["job_id"] for trial in trials if trial["status"] == "pruned"]

    for path in "/models", "/":
        visit(page, f"{path}?search=folded")
        expect(page.get_by_text("Only sweeps' trials match")).to_be_visible()
        press(page, "Show them")
        expect(page.locator("tbody tr").first).to_contain_text("folded")
    expect(page.locator("tbody tr")).to_have_count(8)
    expect(page.locator("tr", has_text=pruned[0]).locator(".status")).to_have_text("Pruned")
    visit(page, f"/jobs/{pruned[0]}")
    expect(page.locator(".status")).to_have_text("Pruned")
    page.get_by_role("link", name="this sweep").click()
    expect(page.locator(".tiles")).to_contain_text(f"Pruned{len(pruned)}")
    expect(page.locator("td .status", has_text="Pruned")).to_have_count(len(pruned))


def test_ticks_are_kept_across_pages_and_searches(page, api, regions):
    newest = api.train({"dataset": "xor", "name": "the newest"})
    older = api.read("/v1/jobs", limit=1)["next"]
    visit(page, "/")
    page.locator(f"[value={newest['id']}]").check()
    visit(page, f"/?cursor={older}&search=northern")
    page.get_by_label(f"Compare {LONG} 12").check()
    page.get_by_role("searchbox").fill("winter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_label(f"Compare {LONG} 20").check()
    page.get_by_role("searchbox").fill("the newest")
    expect(page.get_by_label("Compare the newest")).to_be_checked()
    press(page, "Compare 3 jobs")
    expect(page.locator(".flush tbody a")).to_have_text(["the newest", f"{LONG} 12", f"{LONG} 20"])

    visit(page, "/")
    press(page, f"Untick {LONG} 12")
    expect(page.get_by_role("button", name="Compare 2 jobs")).to_be_enabled()
    press(page, "Untick all")
    expect(page.get_by_label("Compare the newest")).not_to_be_checked()


def test_a_comparison_says_only_what_is_so(page, regions, complaints):
    short, long = regions
    visit(page, f"/compare?job={short['id']}&job=job_deleted&job={long['id']}")
    expect(page.locator("h1")).to_have_text("Compare 2 jobs")
    expect(page.locator("main .notice")).to_contain_text("There is no job job_deleted")
    datasets = page.locator("tr", has=page.locator("code", has_text="dataset")).locator("td")
    names = [f"regions.csv ({job['spec']['dataset']})" for job in regions]
    expect(datasets).to_have_text(["dataset", *names])

    chart = page.get_by_role("figure", name="Training loss")
    is_whole = "labels => labels.map((label) => label.scrollWidth <= label.clientWidth)"
    assert chart.locator(".u-label").evaluate_all(is_whole) == [True] * 3
    legend, number = chart.locator(".u-value"), re.compile(r"\d")
    expect(legend).to_have_text(["the last of each", number, number])
    plot = chart.locator(".u-over")
    for epoch, first in (17, "\N{EN DASH}"), (12, number):
        plot.hover(position={"x": plot.bounding_box()["width"] * (epoch - 1) / 19, "y": 50})
        expect(legend).to_have_text([str(epoch), first, number])
    forgive_failed_requests(complaints)
