"""Evaluations and scoring runs, by the dashboard alone."""

import json
import re

import polars as pl
import pytest
from playwright.sync_api import expect

from harness.browser import visit
from harness.sample_tables import MARKUP, subscribers_table
from tests.data.images.test_digits import encode
from tests.data.images.test_folders import zipped
from tests.samples import photo, write_photos
from tests.server.dashboard.steps import press, upload
from tests.server.dashboard.test_journeys import assert_no_markup
from tests.server.dashboard.test_model_page import QUICK, card


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def start(page, button, api):
    """The API's account of the work, once the page shows it to have succeeded."""
    press(page, button)
    expect(page.locator(".heading .status")).to_have_text("Succeeded")
    return api.read("/v1/" + "/".join(page.url.split("/")[-2:]))


def assert_fits_a_phone(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
    page.set_viewport_size(size)


def test_from_a_file_to_a_promoted_model_an_evaluation_and_a_scored_download(page, api):
    name = "subscribers"
    visit(page, "/new")
    upload(page, f"{name}-january.csv", subscribers_table(1))
    page.get_by_label("Column to predict").select_option("churn")
    page.get_by_label("Use spend").uncheck()
    page.get_by_label("Alias to take").fill(name)
    page.get_by_text("More settings").click()
    page.get_by_label("as JSON").fill(json.dumps(QUICK))
    job = start(page, "Start training", api)
    follow(page, "Open the model")
    expect(page.locator("main")).to_contain_text(f"Promoted to “{name}”")

    follow(page, "Evaluate")
    upload(page, f"{name}-february.csv", subscribers_table(2, 200, price_factor=100))
    expect(page.get_by_label("already here")).not_to_have_value("")
    evaluation = start(page, "Start the evaluation", api)
    assert evaluation["rows"]["scored"] == 200
    low, high = evaluation["metrics"]["intervals"]["accuracy"]
    expect(page.locator(".tiles")).to_contain_text(f"{low:.2%} to {high:.2%}")
    expect(card(page, "Drift").locator("tr", has_text="Drifted")).to_contain_text("price")
    assert_fits_a_phone(page)

    follow(page, job["model_id"])
    expect(card(page, "Drift").locator("p")).to_have_text(re.compile("^price: .*check its unit"))
    assert_fits_a_phone(page)
    follow(page, "Score a file")
    page.get_by_label("already here").select_option(label=evaluation["dataset_name"])
    page.get_by_label("Sets of labels").select_option("0.9")
    page.get_by_label("Reasons").fill("2")
    page.get_by_label("columns to keep").fill("customer")
    assert_fits_a_phone(page)
    start(page, "Start scoring", api)
    with page.expect_download() as download:
        follow(page, "Download the result")
    result = pl.read_csv(download.value.path())
    assert result["customer"].to_list() == [f"c2-{number}" for number in range(200)]

    headers = {"Content-Type": "text/csv", "Accept": "text/csv"}
    path, rows = f"/v1/models/{name}/predict?coverage=0.9&explain=2", subscribers_table(2, 200, 100)
    direct = pl.read_csv(api.post(path, content=rows, headers=headers).content)
    assert {"set", "reason_2_effect"} < {*direct.columns}
    assert result.drop("customer").equals(direct)


@pytest.fixture(scope="module")
def rivals(api):
    """The ids of a good model and of a poor one."""
    dataset = api.upload(subscribers_table(3))["id"]
    spec = QUICK | {"dataset": dataset, "target": "spend", "name": MARKUP}
    return [api.train(spec | {"ignore": [name]})["model_id"] for name in ("churn", "price")]


def test_a_model_is_evaluated_against_another(page, api, rivals):
    dataset = api.upload(subscribers_table(4, 200), name=MARKUP + " later")["id"]
    for (own, other), winner in (rivals, "This model"), (rivals[::-1], "The other model"):
        visit(page, f"/evaluations/new?model={own}")
        expect(page.locator(f"#rivals [value={other}]")).to_have_count(1)
        page.get_by_label("already here").select_option(dataset)
        page.get_by_label("Against another model").fill(other)
        evaluation = start(page, "Start the evaluation", api)
        expect(page.locator("main")).to_contain_text(f"{winner} is clearly better in RMSE")
    scores = evaluation["metrics"]["rmse"], evaluation["against"]["metrics"]["rmse"]
    row = page.get_by_role("row", name="RMSE").inner_text().replace(",", "").split()
    assert [*map(float, row[1:4])] == pytest.approx([*scores, scores[0] - scores[1]], 1e-3)
    assert_no_markup(page)
    assert_fits_a_phone(page)

    visit(page, f"/evaluations?model={own}")
    expect(page.locator("tbody tr")).to_have_count(1)
    follow(page, MARKUP + " later")
    press(page, "Delete")
    expect(page.locator("h1")).to_have_text("Evaluations")
    assert api.items("/v1/evaluations", model=own) == []


def test_a_file_without_the_model_s_columns_or_its_target(page, api, rivals, complaints):
    visit(page, f"/scorings/new?model={rivals[0]}")
    upload(page, "other.csv", b"colour,size\nred,1\nblue,2\n")
    expect(page.get_by_label("already here")).not_to_have_value("")
    press(page, "Start scoring")
    expect(page.locator("#trouble")).to_contain_text("price")
    assert "422" in complaints.pop()

    upload(page, "prospects.csv", b"price;discount;plan\n200,50;5%;plus\n2000,50;7%;basic\n")
    expect(page.get_by_label("already here").locator(":checked")).to_have_text("prospects.csv")
    page.get_by_label("Format").select_option("parquet")
    run = start(page, "Start scoring", api)
    visit(page, "/scorings")
    assert_fits_a_phone(page)
    with page.expect_download() as download:
        page.locator(f"[data-key={run['id']}]").get_by_role("link", name="Download").click()
    assert pl.read_parquet(download.value.path()).columns[2:] == ["plan", "prediction"]

    visit(page, f"/evaluations/new?model={rivals[0]}")
    page.get_by_label("already here").select_option(label="prospects.csv")
    start(page, "Start the evaluation", api)
    expect(page.locator("main .notice")).to_contain_text("lacks the target")
    expect(page.locator("h2")).to_have_text(["Drift"])


def test_folders_of_pictures_are_evaluated_and_scored(page, api, tmp_path):
    small = {
        f"{label}/{seed}.png": encode(photo(label, seed, (12, 8)))
        for label in ("boxes", "discs")
        for seed in range(30)
    }
    model = api.train(QUICK | {"dataset": api.upload(zipped(small))["id"]})["model_id"]
    write_photos(tmp_path / "later", range(100, 106))  # They are larger than the model's.
    visit(page, f"/evaluations/new?model={model}")
    page.get_by_label("a folder of pictures").set_input_files(tmp_path / "later")
    expect(page.get_by_label("already here")).not_to_have_value("")
    assert start(page, "Start the evaluation", api)["rows"]["total"] == 12

    (tmp_path / "later/discs/cut.jpg").write_bytes(b"\xff\xd8\xff")
    visit(page, f"/scorings/new?model={model}")
    page.get_by_label("Choose their folder").set_input_files(tmp_path / "later/discs")
    expect(page.locator("main .warning")).to_contain_text("cut.jpg")
    with page.expect_download() as download:
        follow(page, "Download the result")
    rows = pl.read_csv(download.value.path()).select("file", "prediction").sort("file").rows()
    assert rows == [(f"{seed}.jpg", "discs") for seed in range(100, 106)]


def test_long_names_of_columns_and_classes_are_shown_whole(page, api):
    stem = "revenue_of_the_northern_region_in_the_quarter_" * 2
    rows = [f"{n % 10},{n % 7},{stem}{'xy'[n % 10 > 4]}" for n in range(200)]
    dataset = api.upload("\n".join([f"{stem}a,{stem}b,kind", *rows]))["id"]
    model = api.train(QUICK | {"dataset": dataset, "target": "kind"})["model_id"]
    run = api.post("/v1/evaluations", json={"model": model, "dataset": dataset}).json()
    page.set_viewport_size({"width": 360, "height": 800})
    for path, last in (f"/models/{model}", ".reasons"), (f"/evaluations/{run['id']}", "table"):
        visit(page, path)
        page.locator(last).first.wait_for()
        names = page.locator(".bars > *, tbody :is(th, td)").filter(has_text=stem)
        cut = names.evaluate_all("all => all.map(it => it.scrollWidth > it.clientWidth)")
        assert cut
        assert not any(cut)
