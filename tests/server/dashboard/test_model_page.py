"""What a model's page says of the model, and of a row or a picture that is tried on it."""

import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from harness.browser import visit
from harness.sample_tables import subscribers_table
from tests.data.images.test_digits import encode
from tests.data.images.test_folders import zipped
from tests.server.dashboard.steps import press
from tests.server.dashboard.test_journeys import prediction

QUICK = {"model": {"hidden": [16], "ensemble": 1}, "training": {"epochs": 40}}
NOTHING = "\N{EN DASH}"
ROW = {"price": "2696,86", "discount": "25%", "plan": "plus"}


@pytest.fixture(scope="module")
def churn_spec(api):
    dataset = api.upload(subscribers_table(), name="subscribers")["id"]
    return QUICK | {"dataset": dataset, "target": "churn", "ignore": ["spend"], "alias": "leavers"}


@pytest.fixture(scope="module")
def churn(api, churn_spec):
    return api.train(churn_spec | {"name": "Who leaves", "threshold": {"recall": 0.9}})


@pytest.fixture(scope="module")
def spend(api, churn_spec):
    return api.train(churn_spec | {"target": "spend", "ignore": ["churn"], "alias": None})


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def number(text):
    return float(re.sub(r"[,%]| pts", "", text).replace("\N{MINUS SIGN}", "-"))


def try_row(page, api, job):
    """The endpoint's answer to the row that is typed."""
    page.get_by_label("price").fill(ROW["price"])
    page.get_by_label("discount").fill(ROW["discount"])
    page.get_by_label("plan").select_option(ROW["plan"])
    press(page, "Predict")
    expect(prediction(page)).not_to_have_text(NOTHING)
    path = f"/v1/models/{job['model_id']}/predict?coverage=0.9&explain=3"
    return api.post(path, json={"inputs": [ROW]}).json()


def shown_reasons(page):
    cells = page.locator(".reasons > *").all_inner_texts()
    return cells[::3], [*map(number, cells[2::3])]


def test_a_tried_row_has_the_endpoint_s_value_interval_and_reasons(page, api, spend):
    visit(page, f"/models/{spend['model_id']}")
    reply = try_row(page, api, spend)
    assert number(prediction(page).inner_text()) == pytest.approx(reply["predictions"][0], 1e-5)
    ends = page.locator(".covering").inner_text().removeprefix("90% interval: ").split(" to ")
    assert [*map(number, ends)] == pytest.approx(reply["lower"] + reply["upper"], 1e-3)
    labels, effects = shown_reasons(page)
    assert labels == [f"{item['column']}: {item['value']}" for item in reply["reasons"][0]]
    assert effects == pytest.approx([item["effect"] for item in reply["reasons"][0]], 1e-3)


def test_a_tried_row_has_its_set_and_the_threshold(page, api, churn):
    visit(page, f"/models/{churn['model_id']}")
    reply = try_row(page, api, churn)
    expect(page.locator(".covering")).to_have_text(f"90% set: {' or '.join(reply['sets'][0])}")
    threshold = api.model(churn)["metrics"]["test"]["decision"]["threshold"]
    expect(page.locator(".answer")).to_contain_text(f"yes at a chance of {threshold:.1%}")
    expect(page.locator(".answer")).to_contain_text("the chance of yes")
    points = [100 * item["effect"] for item in reply["reasons"][0]]
    assert shown_reasons(page)[1] == pytest.approx(points, abs=0.051)


def test_an_old_prediction_does_not_look_current(page, spend):
    def assert_outdated(caption):
        expect(page.locator(".answer > p")).to_have_text(caption + NOTHING)
        expect(page.locator(".answer > div")).to_have_css("opacity", "0.25")

    visit(page, f"/models/{spend['model_id']}")
    expect(prediction(page)).not_to_have_text(NOTHING)
    held = []
    page.route("**/predict*", lambda route: held.append(route))
    page.get_by_label("price").fill("200")
    assert_outdated("Press Predict for these values")
    with page.expect_request("**/predict*"):
        page.keyboard.press("Tab")
    assert_outdated("Predicting…")

    page.get_by_label("price").fill("2900")  # The answer for 200 comes too late.
    with page.expect_event("requestfinished"):
        held.pop().continue_()
    assert_outdated("Press Predict for these values")
    page.unroute("**/predict*")
    press(page, "Predict")
    expect(page.locator(".answer > div")).to_have_css("opacity", "1")
    expect(page.locator(".reasons")).to_contain_text("price: 2900")


def shares(cells):
    """The first percentage in each."""
    expect(cells.first).to_contain_text("%")
    found = [float(text.partition("%")[0]) / 100 for text in cells.all_inner_texts()]
    return pytest.approx(found, abs=0.00051)


def last_point(chart):
    """As the legend gives it."""
    area = chart.locator(".u-over")
    area.hover(position={"x": area.bounding_box()["width"] - 1, "y": 20})
    return shares(chart.locator(".u-series:visible .u-value"))


def test_the_threshold_calibration_and_coverage_are_the_report_s(page, api, churn):
    visit(page, f"/models/{churn['model_id']}")
    expect(page.locator("h1")).to_have_text("Who leaves")
    expect(page.locator(".heading p")).to_contain_text("churn from subscribers")
    insight = api.read(f"/v1/models/{churn['model_id']}/insight")
    report = api.model(churn)["metrics"]["test"]

    low, high = report["decision"]["intervals"]["recall"]
    expect(card(page, "Threshold")).to_contain_text(f"{low:.1%} to {high:.1%}")
    assert last_point(card(page, "Threshold")) == [*insight["thresholds"][-1].values()]

    bands = insight["calibration"]
    leavers = next(item["rows"] for item in report["per_class"] if item["class"] == "yes")
    assert sum(band["rows"] * band["actual"] for band in bands) == pytest.approx(leavers)
    assert last_point(card(page, "Calibration")) == [bands[-1]["predicted"], bands[-1]["actual"]]

    covered = [item["covered"] for item in report["coverage"]]
    assert shares(card(page, "Coverage").locator("td:nth-child(2)")) == covered


def test_a_model_that_lost_says_why_once_and_offers_a_comparison(page, api, churn_spec, churn):
    job = api.train(churn_spec | {"training": {"epochs": 1}})
    visit(page, f"/models/{job['model_id']}")
    notice = page.locator(".notice", has_text="The holder answers 'yes' from a threshold")
    expect(notice).to_contain_text(f"“leavers”, which stayed with {churn['model_id']}")
    page.get_by_role("link", name="Compare on a file").click()
    expect(page.get_by_label("Against another model")).to_have_value("leavers")


def test_a_colour_model_takes_a_file_and_shows_its_mistakes_in_colour(page, api, complaints):
    random = np.random.default_rng(0)

    def picture(band, size=(8, 8)):
        pixels = random.integers(0, 60, (*size, 3), np.uint8)
        pixels[..., band] += 190
        return encode(Image.fromarray(pixels))

    # Every fifth picture in red/ is blue, so the model gets those wrong.
    files = {f"red/{n}.png": picture(0 if n % 5 else 2) for n in range(80)}
    files |= {f"blue/{n}.png": picture(2) for n in range(80)}
    job = api.train(QUICK | {"dataset": api.upload(zipped(files))["id"], "test": 0.3})
    visit(page, f"/models/{job['model_id']}")
    middle = "it => [...it.getContext('2d').getImageData(it.width / 2, it.height / 2, 1, 1).data]"
    expect(page.locator(".gallery figcaption").first).to_have_text("red as blue")
    red, _, blue, _ = page.locator(".gallery canvas").first.evaluate(middle)
    assert red < 60 < 190 <= blue

    def choose(content):
        file = {"name": "scan", "mimeType": "application/octet-stream", "buffer": content}
        card(page, "Try a picture").locator("[type=file]").set_input_files(file)

    choose(picture(0, (90, 120)))
    expect(prediction(page)).to_have_text("red")
    page.wait_for_function(f"() => ({middle})(document.querySelector('.pad'))[0] >= 190")
    choose(b"no picture")
    expect(page.locator(".answer").get_by_role("alert")).to_contain_text("is not JPEG, PNG")
    expect(prediction(page)).to_have_text(NOTHING)
    assert "422" in complaints.pop()


def test_garments_are_called_by_their_names(page, api, fashion_dir):
    spec = {"model": {"hidden": [8], "ensemble": 1}, "training": {"epochs": 1}}
    model = api.model(api.train(spec | {"dataset": "fashion-mnist"}))
    names = model["class_names"]
    visit(page, f"/models/{model['id']}")
    expect(page.locator(".matrix tbody th")).to_have_text(names)
    worst = api.read(f"/v1/models/{model['id']}/insight")["misclassified"][0]
    caption = f"{names[worst['label']]} as {names[worst['predicted']]}"
    expect(page.locator(".gallery figcaption").first).to_have_text(caption)
    assert api.get(f"/v1/models/{model['id']}/misclassified.png").status_code == 200

    run = {"model": model["id"], "dataset": "fashion-mnist"}
    evaluation = api.post("/v1/evaluations", json=run).raise_for_status().json()
    visit(page, f"/evaluations/{evaluation['id']}")
    expect(page.locator(".matrix tbody th")).to_have_text(names)
