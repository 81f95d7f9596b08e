"""Pages that follow a job. One API process serves them, and another makes the changes."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

from harness.browser import visit
from harness.sample_tables import SIZE, TARGET, marked_up_table
from harness.servers import free_port, missing_servers, until
from harness.stack import Api, open_stack
from tests.server.dashboard.steps import ENDLESS, forgive_failed_requests, press
from tests.server.test_alias_expectations import point, train

KEY = "a key for two API processes"
# At so low a rate, nearly every epoch is the best so far.
IMPROVING = {
    "dataset": "xor-blobs",
    "metric": "log_loss",
    "model": {"hidden": [8]},
    "training": ENDLESS["training"] | {"learning_rate": 1e-6, "schedule": "constant"},
    "max_seconds": 200,
}


@pytest.fixture(scope="module")
def pair():
    """A stack on PostgreSQL, and the API of a second process on it."""
    if missing := missing_servers():
        pytest.skip(f"needs {missing} installed")
    with open_stack("scaled", checkpoint_seconds=0.05, api_key=KEY) as stack:
        port = free_port()
        second = stack.start("serve", "--port", port, "--workers", 0)
        stack.serve(workers=1)
        url = f"http://127.0.0.1:{port}"
        with Api(base_url=url, headers=stack.api.headers, timeout=240, trust_env=False) as other:
            until(lambda: second.check_alive() and answers(other), 240, "the second API")
            yield stack, other


def answers(api):
    try:
        return api.get("/readyz").is_success
    except httpx.TransportError:
        return False


@pytest.fixture
def there(pair, page):
    """Visits a page of the first process, signed in through the second."""
    stack, other = pair
    assert page.request.post(f"{other.base_url}/v1/session", data={"key": KEY}).ok
    yield lambda path: visit(page, stack.url + path)
    page.context.clear_cookies()


@pytest.fixture
def other(pair):
    return pair[1]


@pytest.fixture
def job(other):
    job = other.submit(IMPROVING)
    until(lambda: other.job(job)["progress"]["epoch"] > 20, 240, "some epochs")
    yield job
    other.post(f"/v1/jobs/{job['id']}/cancel")


def test_pages_follow_what_another_process_does(page, there, other, job):
    there("/")
    named = other.submit({"dataset": "xor", "name": "Über", "tags": ["50%_off"]})
    expect(page.locator("tbody .status")).to_have_text(["Queued", "Running"])
    page.get_by_role("searchbox").fill("üB 0%_O")
    expect(page.locator("tbody .status")).to_have_text(["Queued"])
    other.post(f"/v1/jobs/{job['id']}/pause").raise_for_status()
    expect(page.locator("tbody .status")).to_have_text(["Succeeded"])
    there("/models")
    expect(page.locator("tbody a")).to_have_text(["Über", "xor-blobs"])
    page.get_by_role("link", name="xor-blobs").click()  # Its model is not final.
    expect(page.locator(".status")).to_have_text("Paused")

    there(f"/compare?job={job['id']}&job={named['id']}")
    other.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
    expect(page.locator(".status")).to_have_text(["Cancelled", "Succeeded"])


def test_a_double_click_on_pause_only_pauses(page, there, other, job):
    there(f"/jobs/{job['id']}")
    page.get_by_role("button", name="Pause").hover()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".status")).to_have_text("Paused")
    page.get_by_role("button", name="Resume").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    with page.expect_response(f"**/v1/jobs/{job['id']}"):
        pass
    assert other.job(job)["status"] == "paused"
    press(page, "Resume")
    expect(page.locator(".status")).to_have_text("Running")


def test_the_best_model_so_far_stays(page, there, other, job):
    there(f"/jobs/{job['id']}")
    press(page, "Best model so far")
    page.wait_for_url("**/models/*")
    opened, later = page.url.rpartition("/")[2], set()
    until(lambda: later.add(other.job(job)["model_id"]) or len(later) > 6, what="better models")
    expect(page.locator(".heading")).to_contain_text(opened)
    assert other.items("/v1/models", job_id=job["id"])[-1]["id"] == opened
    other.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
    assert other.delete(f"/v1/models/{opened}").status_code == 204


def test_a_live_chart_keeps_its_zoom(page, there, other, job):
    there(f"/jobs/{job['id']}")
    chart = page.get_by_role("figure", name="Loss by epoch", exact=True)
    plot, epoch = chart.locator(".u-over"), chart.locator(".u-value").first

    def shown_epoch():
        return int(epoch.inner_text().replace(",", ""))

    def at_the_right_edge():
        plot.hover(position={"x": plot.bounding_box()["width"] - 2, "y": 50})
        page.evaluate("new Promise(requestAnimationFrame)")
        found = shown_epoch()
        page.mouse.move(0, 0)
        return found

    width = plot.bounding_box()["width"]
    ends = {"source_position": {"x": 20, "y": 50}, "target_position": {"x": width / 2, "y": 50}}
    plot.drag_to(plot, **ends)
    page.mouse.move(0, 0)
    latest = other.job(job)["progress"]["epoch"]
    until(lambda: shown_epoch() > latest, what="new points")
    assert at_the_right_edge() < latest
    plot.dblclick()
    assert at_the_right_edge() > 0.9 * latest


def test_a_hung_request_is_told_of_and_given_up(page, complaints):
    page.clock.install()
    visit(page, "/")
    hung = []
    page.route("**/v1/jobs?*", lambda route: hung.append(route), times=1)
    until(lambda: page.wait_for_timeout(20) or hung, what="the next poll")
    page.clock.fast_forward(5_000)
    expect(page.get_by_text("Still waiting for the server")).to_be_visible()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 30)
    expect(page.get_by_role("alert")).to_contain_text("did not answer within 30 seconds")
    page.clock.resume()
    expect(page.get_by_role("alert")).to_be_empty()
    expect(page.get_by_text("Still waiting for the server")).to_be_hidden()
    forgive_failed_requests(complaints)


def test_signing_out_reaches_other_tabs(page, there, complaints):
    there("/datasets")  # which asks the server nothing once it is shown
    with page.context.new_page() as second:
        visit(second, page.url)
        press(second, "Sign out")
        expect(page.locator("h1")).to_have_text("Sign in")
    forgive_failed_requests(complaints)


def test_a_job_says_how_it_was_trained_and_why_it_stopped(page, api):
    training = {"epochs": 5000, "early_stopping": {"patience": 2}, "schedule": "constant"}
    portfolio = [{}, {"model": {"activation": "tanh"}}]
    spec = {"dataset": api.upload(marked_up_table())["id"], "target": TARGET, "alias": "stopped"}
    spec["keep"] = [SIZE]  # or it would be taken for a leak
    job = api.train(spec | {"training": training, "folds": 2, "portfolio": portfolio})
    visit(page, f"/jobs/{job['id']}")
    why = (
        f"after epoch {job['progress']['epoch']:,}: the validation log loss had not improved for 2"
    )
    expect(page.locator("main")).to_contain_text(why)
    expect(page.locator("main")).to_contain_text("Promoted to “stopped”")
    expect(page.locator(".facts")).to_contain_text("Folds2")
    weights = [setting["weight"] for setting in api.model(job)["metrics"]["portfolio"]]
    shown = [
        float(text[:-1]) / 100 for text in page.locator(".list td:last-child").all_inner_texts()
    ]
    assert shown == pytest.approx(weights, abs=0.0051)
    expect(page.locator(".list tbody tr")).to_have_text([re.compile("None"), re.compile("tanh")])

    timed = api.train(IMPROVING | {"max_seconds": 0.05})
    assert (job["stopped_by"], timed["stopped_by"]) == ("early_stopping", "max_seconds")
    assert api.train({"dataset": "xor"})["stopped_by"] is None
    visit(page, f"/jobs/{timed['id']}")
    expect(page.locator("main")).to_contain_text("Stopped by max_seconds")


def test_a_job_shows_its_convolutions(page, there, other, job):
    layers = [{"filters": 4, "kernel": 3, "pool": 2, "norm": True}]
    layers += [{"filters": 8, "kernel": 5, "pool": 1, "norm": False}]
    queued = other.submit({"dataset": "mnist", "model": {"convolutions": layers}})
    other.post(f"/v1/jobs/{queued['id']}/cancel")  # `job` has the only slot, so it never ran.
    there(f"/jobs/{queued['id']}")
    shown = page.locator(".facts > div", has_text="Convolutions").locator("dd > div")
    expect(shown).to_have_text(["4 of 3\xd73, pool 2, norm", "8 of 5\xd75"])


def test_of_alias_changes_through_both_processes_one_is_made(pair, page, there, complaints):
    stack, other = pair
    path, (a, b, c) = "/v1/aliases/contested", train(other, 3)

    def at_once(change):
        with ThreadPoolExecutor(8) as pool:
            return sorted(reply.status_code for reply in pool.map(change, [stack.api, other] * 4))

    for _ in range(5):
        other.delete(path)
        for model_id in a, b, c:
            point(stack.api, path, model_id)
        statuses = at_once(lambda api: api.post(f"{path}/rollback", params={"expect": c}))
        assert statuses == [200] + [409] * 7
        statuses = at_once(lambda api: point(api, path, c if api is other else a, expect=b))
        assert statuses == [200] * 4 + [409] * 4  # Asking for what has just been done succeeds.
        assert other.read(path)["rollbacks"] == [b, a]

    other.post("/v1/scorings", json={"model": "contested", "dataset": "xor"}).raise_for_status()
    there("/models/contested")
    expect(page.locator(".card", has_text="Scored files").locator("tbody tr")).to_have_count(1)
    expect(page.locator(".alias-row")).to_contain_text(f"A rollback leads to {b}")
    other.post(f"{path}/rollback").raise_for_status()
    press(page, "Roll back")
    expect(page.locator("#trouble")).to_contain_text(f"now names {b}")
    assert stack.api.read(path)["model_id"] == b
    assert other.items("/v1/scorings", model=b) == []
    forgive_failed_requests(complaints)
