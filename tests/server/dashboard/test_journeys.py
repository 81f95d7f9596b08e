"""What a user does, in a real browser. Any error in its console fails the test."""

import json
import re
import subprocess

import polars as pl
import pytest
from playwright.sync_api import expect

from epochal import load
from harness.browser import visit
from harness.sample_tables import (
    KIND,
    KINDS,
    LARGE,
    MARKUP,
    SIZE,
    SMALL,
    TARGET,
    marked_up_table,
    visits_table,
)
from harness.servers import until
from tests.data.reading.writers import parquet

ENDLESS = {"training": {"epochs": 1_000_000, "early_stopping": None}, "max_seconds": 200}
STROKES = {
    "7": [[(70, 60), (210, 60), (120, 240)]],
    "4": [[(100, 40), (60, 160), (220, 160)], [(180, 50), (175, 250)]],
    "1": [[(60, 20), (55, 140)]],
}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def upload(page, name, content):
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.get_by_label("Drop a file").set_input_files(file)


def prediction(page):
    return page.locator(".answer").get_by_role("status")


def assert_no_markup(page):
    assert page.locator("main :is(img:not(.boundary), script, i, b:not(.danger))").count() == 0


def test_from_a_file_to_predictions(page, api, tmp_path):
    visit(page, "/new")
    upload(page, f"{MARKUP}.csv", marked_up_table())
    page.get_by_label("Column to predict").select_option(TARGET)
    expect(page.get_by_role("row", name=KIND)).to_contain_text(KINDS[0])
    assert_no_markup(page)
    press(page, "Start training")

    expect(page.locator(".status")).to_have_text("Succeeded")
    expect(page.locator("h1")).to_have_text(f"{MARKUP}.csv")
    assert_no_markup(page)
    page.get_by_role("link", name="Open the model").click()

    page.get_by_label(KIND).select_option(KINDS[0])
    for size, label in (("9.5", LARGE), ("0.5", SMALL)):
        page.get_by_label(SIZE).fill(size)
        page.keyboard.press("Enter")
        expect(prediction(page)).to_have_text(label)
    expect(page.locator(".matrix tbody th")).to_have_text([SMALL, LARGE])
    expect(
        page.locator(".card", has_text="Column importance").locator(".bars > *").first
    ).to_have_text(SIZE)
    assert_no_markup(page)

    model_id = page.url.rpartition("/")[2]
    command = page.locator(".snippet pre").inner_text().replace("curl", "curl --noproxy '*'")
    reply = json.loads(subprocess.run(["sh", "-c", command], capture_output=True).stdout)
    assert (reply["model_id"], reply["warnings"]) == (model_id, [])

    with page.expect_download() as download:
        page.get_by_role("link", name="Download safetensors").click()
    assert load(download.value.path()).classes == [SMALL, LARGE]
    assert api.get(page.get_by_text("Download ONNX").get_attribute("href")).status_code == 200

    page.get_by_label("Alias").fill("from-the-page")
    press(page, "Point at this model")
    expect(page.locator(".heading .alias")).to_have_text("from-the-page")
    assert api.read("/v1/aliases/from-the-page")["model_id"] == model_id
    press(page, "Remove")
    expect(page.locator(".alias")).to_have_count(0)

    for path in ("/", "/models", "/datasets"):
        visit(page, path)
        expect(page.get_by_role("link", name=f"{MARKUP}.csv").first).to_be_visible()
        assert_no_markup(page)


def test_a_row_is_typed_in_the_model_s_own_notation(page, api):
    rows = (f"{2 + n // 30}.{n % 30 * 30:03},125;{n % 50}%;{n > 29}\n" for n in range(60))
    frame = pl.read_csv(f"price;rate;y\n{''.join(rows)}".encode(), separator=";")
    model = api.train({"dataset": api.upload(parquet(frame))["id"], "target": "y"})["model_id"]
    visit(page, f"/models/{model}")
    expect(page.get_by_label("price")).to_have_value(re.compile(r"^\d+,125$"))
    expect(page.get_by_label("rate")).to_have_value(re.compile(r"^\d+%$"))
    page.get_by_label("price").fill("2696,86")
    page.get_by_label("rate").fill("25%")
    with page.expect_response(lambda reply: "25%" in (reply.request.post_data or "")) as asked:
        press(page, "Predict")
    expected = api.predict(model, [{"price": 2696.86, "rate": 0.25}])
    assert expected.items() <= asked.value.json().items()
    page.get_by_label("price").fill("2100")
    press(page, "Predict")
    expect(prediction(page)).to_have_text("false")
    expect(page.locator(".trial .bars:not(.reasons) > :nth-child(3n + 1)")).to_have_text(
        ["false", "true"]
    )


def test_the_curve_moves_and_the_keyboard_controls_the_job(page, api):
    dataset = api.upload(marked_up_table())
    visit(page, f"/new?dataset={dataset['id']}")
    page.get_by_label("Column to predict").select_option(TARGET)
    page.get_by_label(f"Use {KIND}").uncheck()
    page.get_by_text("More settings").click()
    page.get_by_label("Hidden layers").fill("8, 4")
    page.get_by_label("as JSON").fill(json.dumps(ENDLESS))
    press(page, "Start training")

    curve = page.get_by_role("figure", name="Loss by epoch", exact=True).locator("canvas")
    first = curve.evaluate("canvas => canvas.toDataURL()")
    page.get_by_role("button", name="Pause").focus()
    until(lambda: curve.evaluate("canvas => canvas.toDataURL()") != first, 120, "the curve")
    job = {"id": page.url.rpartition("/")[2]}
    spec = api.job(job)["spec"]
    assert (spec["ignore"], spec["model"]["hidden"]) == ([KIND], [8, 4])

    page.keyboard.press("Enter")  # The focus has outlived the updates.
    expect(page.locator(".status")).to_have_text("Paused")
    latest = page.locator(".u-legend .u-value").first
    expect(latest).to_have_text(f"{api.job(job)['progress']['epoch']:,}")
    page.keyboard.press("Enter")
    expect(page.locator(".status")).to_have_text("Running")
    press(page, "Cancel")
    expect(page.locator(".status")).to_have_text("Cancelled")

    page.get_by_role("link", name="Open the model").click()
    expect(page.get_by_text("This model has no report")).to_be_visible()
    expect(prediction(page)).not_to_have_text("\N{EN DASH}")
    assert api.get(f"/v1/models/{api.job(job)['model_id']}/boundary.png").status_code == 409

    visit(page, f"/jobs/{job['id']}")
    press(page, "Delete")
    expect(page.locator("h1")).to_have_text("Jobs")
    assert api.get(f"/v1/jobs/{job['id']}").status_code == 404


def test_drawn_digits_are_read(page, digits_job):
    visit(page, f"/models/{digits_job['model_id']}")
    pad = page.get_by_role("img", name="Drawing pad")
    for digit, strokes in STROKES.items():
        press(page, "Clear")
        for stroke in strokes:
            for index, (x, y) in enumerate(stroke):
                box = pad.bounding_box()
                scale = box["width"] / 280
                page.mouse.move(box["x"] + scale * x, box["y"] + scale * y)
                if index == 0:
                    page.mouse.down()
            page.mouse.up()
        expect(prediction(page)).to_have_text(digit)
    expect(page.locator(".gallery figcaption").first).to_have_text(re.compile(r"^\d as \d$"))


def test_a_refused_file_can_be_read_another_way(page, complaints):
    visit(page, "/new")
    upload(page, "rows.csv", b"")
    expect(page.locator(".notice.error")).to_contain_text("no rows")

    upload(page, "rows.csv", b"zip,n\n1000,1\n2000,2\n")
    expect(page.get_by_label("Type of zip")).to_have_value("number")
    page.get_by_label("types").fill("zip:category")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Type of zip")).to_have_value("category")
    assert "422" in complaints.pop()


def test_ticked_jobs_share_a_chart(page, api, plane_jobs):
    jobs = [api.train({"dataset": "xor", "seed": seed, "name": MARKUP}) for seed in (1, 2)]
    visit(page, "/")
    for job in jobs:
        page.locator(f"[value={job['id']}]").check()
    newest = api.train({"dataset": "xor"})
    expect(page.locator("tbody tr").first).to_contain_text(newest["id"])
    press(page, "Compare 2 jobs")  # The ticks have outlived the new row.

    legend = page.locator(".u-legend").first.locator(".u-label")
    expect(legend).to_have_text(["Epoch", *(f"{MARKUP} …{job['id'][-4:]}" for job in jobs)])
    expect(page.locator("td code")).to_have_text(["seed", "split_seed"])
    assert_no_markup(page)
    page.get_by_label("Log scale").first.check()

    visit(page, f"/compare?job={newest['id']}&job={plane_jobs['regression']['id']}")
    titles = ["Training loss", re.compile("Validation"), "Validation RMSE", re.compile("differ")]
    expect(page.locator("h2")).to_have_text(titles)


def test_worse_figures_on_new_entities_are_shown_beside_the_usual_ones(page, api):
    dataset = api.upload(visits_table())["id"]
    spec = {"dataset": dataset, "target": "buys", "training": {"epochs": 10}, "alias": "visits"}
    job = api.train(spec)
    for path, key in ("/", job["id"]), ("/models", job["model_id"]):
        visit(page, path)
        expect(page.locator("tr", has_text=key)).to_contain_text("on new groups")
    visit(page, "/models/visits")
    metrics = api.model(job)["metrics"]
    for label, rows in ("Test accuracy", "test"), ("New groups accuracy", "new_groups"):
        low, high = metrics[rows]["intervals"]["accuracy"]
        tile = page.locator(".tiles > div", has_text=label)
        expect(tile).to_contain_text(f"{low:.2%} to {high:.2%}")
    expect(page.locator("main")).to_contain_text("Promoted to “visits”")


def test_xors_score_is_called_a_training_score(page, api):
    job = api.train({"dataset": "xor"})
    for path in f"/jobs/{job['id']}", f"/models/{job['model_id']}":
        visit(page, path)
        expect(page.locator(".tiles")).to_contain_text("Training accuracy100.00%")


def test_a_sweep_has_a_leaderboard(page, api):
    space = {"model.hidden": {"choices": [[4], [8], [16]]}}
    spec = {"base": {"dataset": "xor"}, "space": space, "sampler": "grid", "prune": False}
    sweep = api.post("/v1/sweeps", json=spec | {"name": MARKUP}).raise_for_status().json()
    visit(page, "/sweeps")
    page.locator("tr", has_text=sweep["id"]).get_by_role("link", name=MARKUP).click()
    expect(page.locator(".heading .status")).to_have_text("Succeeded")

    sweep = api.read(f"/v1/sweeps/{sweep['id']}")
    widths = [str(trial["params"]["model.hidden"]) for trial in sweep["trials"]]
    expect(page.locator("tbody td:last-child")).to_have_text(widths)
    assert_no_markup(page)
    page.get_by_role("link", name="Open the best model").click()
    expect(page.locator(".heading")).to_contain_text(sweep["best_model_id"])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_fits_a_phone(page, blobs_job, digits_job, plane_jobs, scheme):
    page.set_viewport_size({"width": 360, "height": 3000})
    page.emulate_media(color_scheme=scheme)
    jobs = [blobs_job, digits_job] if scheme == "light" else [*plane_jobs.values()]
    paths = ["/", "/new"] if scheme == "light" else ["/models", "/sweeps", "/datasets"]
    paths += [f"/jobs/{jobs[0]['id']}", *(f"/models/{job['model_id']}" for job in jobs)]
    for path in paths:
        visit(page, path)
        for picture in page.locator("img.boundary").all():
            picture.evaluate("picture => picture.decode()")
            assert ("theme=dark" in picture.evaluate("p => p.currentSrc")) == (scheme == "dark")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_failures_are_told_and_a_live_page_recovers(page, context, complaints):
    visit(page, f"/jobs/{MARKUP}")
    expect(page.locator("h1")).to_have_text("Not found")
    expect(page.locator("main p")).to_contain_text(MARKUP)
    assert_no_markup(page)

    visit(page, "/new?dataset=xor")
    page.get_by_text("More settings").click()
    page.get_by_label("as JSON").fill('{"sead": 1}')
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("sead")

    visit(page, "/")
    context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    context.set_offline(False)
    expect(page.get_by_role("alert")).to_be_empty()
    complaints[:] = [text for text in complaints if not text.startswith("Failed to load")]
