"""/new: reading files, choosing columns, and starting jobs and sweeps."""

import io
import tarfile

import pytest
from playwright.sync_api import expect

from epochal import Client
from harness.browser import visit
from harness.sample_tables import to_csv
from tests.samples import write_photos
from tests.server.dashboard.steps import ENDLESS, forgive_failed_requests, press, start, upload

ZIP = 'zip, "full"'


def orders(seed):
    """Each seed gives other content."""
    names = ["order_id", "day", "shop", ZIP, "price", "colour", "country", "late"]
    rows = [
        [
            *(f"o{n}", f"2024-{n // 20 + 1:02}-{n % 20 + 1:02}", f"s{n % 12}", 1000 + n % 3),
            *((n * 7 + seed) % 23 + 0.5, ["red", "blue"][n % 2], "NL", "no" if n % 3 else "yes"),
        ]
        for n in range(120)
    ]
    return to_csv([names, *rows])


def named(api, start_of_name):
    return [it for it in api.items("/v1/datasets") if it["name"].startswith(start_of_name)]


def test_each_file_is_read_afresh(page, api):
    visit(page, "/new")
    upload(page, "first.csv", b"price;n\n1,5;1\n2,5;2\n")
    expect(page.get_by_text("Uploaded first.csv")).to_be_visible()
    page.get_by_text("How the file is read").click()
    page.get_by_label("decimal").select_option("comma")
    expect(page.get_by_text("Read first.csv again")).to_be_visible()

    upload(page, "second.csv", b"price,n\n1.001,1\n2.5,2\n")
    expect(page.get_by_role("row", name="price")).to_contain_text("1.001 to 2.5")
    expect(page.get_by_label("decimal")).to_have_value("")
    assert api.read("/v1/datasets/second.csv")["options"] == {}

    page.get_by_label("already here").select_option(label="first.csv")
    expect(page.get_by_label("decimal")).to_have_value(",")


def test_a_stored_dataset_is_corrected_in_place(page, api, complaints):
    content = b"day:price\n01/02/2024:1\n03/04/2024:2\n"
    api.upload(content, name="stored.csv", separator=":", date_order="dmy")
    visit(page, "/new")
    upload(page, "bystander.csv", b"a,b\n1,2\n3,4\n")
    expect(page.get_by_text("Uploaded bystander.csv")).to_be_visible()
    page.get_by_label("already here").select_option(label="stored.csv")
    page.get_by_label("date_order").select_option("mdy")
    for kind in "text", "category":  # before the first change is done
        page.get_by_label("Type of price").select_option(kind)
    expect(page.get_by_label("types")).to_have_value("price:category")
    expect(page.get_by_text("Read stored.csv again")).to_be_visible()
    (stored,) = named(api, "stored.csv")
    options = {"separator": ":", "date_order": "mdy", "types": {"price": "category"}}
    assert stored["options"] == options
    expect(page.get_by_role("option", name="stored.csv")).to_have_count(1)
    assert len(named(api, "bystander.csv")) == 1

    page.reload()  # The address names the new id.
    expect(page.get_by_role("row", name="day")).to_contain_text("2024-01-02")
    page.get_by_label("Column to predict").select_option("price")
    page.get_by_label("encoding").fill("no-such")
    page.keyboard.press("Enter")
    expect(page.get_by_text("stored.csv stays as it was")).to_be_visible()
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("Correct or clear them")
    assert named(api, "stored.csv") == [stored]
    forgive_failed_requests(complaints)


def test_choices_outlive_a_correction_and_left_out_columns_can_be_kept(page, api):
    visit(page, "/new")
    upload(page, "orders.csv", orders(0))
    page.get_by_label("Column to predict").select_option("late")
    expect(page.get_by_role("row", name="order_id")).to_contain_text("Looks like an id")
    expect(page.get_by_role("row", name="country")).to_contain_text("never varies")
    for name in "order_id", "country", "late":
        expect(page.get_by_label(f"Use {name}")).not_to_be_checked()
    expect(page.get_by_label("Use country")).to_be_disabled()
    page.get_by_label("Use order_id").check()
    page.get_by_label("Use colour").uncheck()

    page.get_by_label(f"Type of {ZIP}").select_option("category")
    expect(page.get_by_text("Read orders.csv again")).to_be_visible()
    expect(page.get_by_label("Use colour")).not_to_be_checked()
    expect(page.get_by_label("Keep order_id")).to_be_checked()
    page.get_by_label("Keep shop").check()
    page.get_by_label("Type of shop").select_option("text")  # Start waits for this.
    spec = start(page, api)["spec"]
    assert (spec["target"], spec["ignore"]) == ("late", ["colour"])
    assert spec["keep"] == ["order_id", "shop"]
    (stored,) = named(api, "orders.csv")
    assert stored["id"] == spec["dataset"]
    assert stored["options"] == {"types": {ZIP: "category", "shop": "text"}}


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        (
            {"Time column": "day", "Positive class": "no", "Threshold": "recall"},
            {"time_column": "day", "positive_class": "no", "threshold": {"recall": 0.8}},
        ),
        (
            {"Group column": "shop", "Class weights": "balanced"},
            {"group_column": "shop", "class_weights": "balanced", "threshold": None},
        ),
        (
            {"Threshold": "costs"},
            {"threshold": {"costs": {"false_positive": 1, "false_negative": 10}}},
        ),
        (
            {"Threshold": "f1", "Class weights": "balanced", "Column to predict": "price"},
            {"task": "regression", "threshold": None, "class_weights": None},
        ),
    ],
)
def test_the_form_reaches_the_spec(page, api, choices, expected):
    visit(page, f"/new?dataset={api.upload(orders(1))['id']}")
    for label, choice in [("Column to predict", "late"), *choices.items()]:
        page.get_by_label(label).select_option(choice)
    page.get_by_label("Accurate").check()
    page.get_by_label("Tags").fill("next month, shops,")
    page.get_by_label("Alias to take").fill("late-orders")
    expected |= {"preset": "accurate", "tags": ["next month", "shops"], "alias": "late-orders"}
    spec = start(page, api)["spec"]
    assert {name: spec[name] for name in expected} == expected


def test_a_refusal_speaks_of_the_field_on_the_page(page, complaints):
    visit(page, "/new?dataset=xor")
    page.get_by_label("Alias to take").fill("my model")
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("Alias to take, if it is better: use up to")
    expect(page.get_by_label("Alias to take")).to_be_focused()
    visit(page, "/new?dataset=never-stored")
    said = "There is no dataset 'never-stored'. It may have been deleted."
    expect(page.locator("main p")).to_have_text(said)
    forgive_failed_requests(complaints)


def test_a_start_whose_answer_was_lost_makes_no_second_job(page, api, complaints):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    visit(page, "/new?dataset=xor")
    page.get_by_label("Name").fill("started twice")
    page.route("**/v1/jobs", lose_the_answer, times=1)
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    job = start(page, api)
    assert [it["id"] for it in api.items("/v1/jobs", name="started twice")] == [job["id"]]
    forgive_failed_requests(complaints)


def test_a_sweep_is_started(page, api):
    visit(page, "/sweeps")
    page.get_by_role("link", name="New sweep").click()
    page.get_by_label("already here").select_option("xor-blobs")
    expect(page.get_by_label("Alias to take")).to_be_hidden()
    page.get_by_label("Name").fill("from the form")
    page.get_by_label("Trials", exact=True).fill("3")
    page.get_by_label("Weak trials").select_option("Let them finish")
    page.get_by_label("What to vary").fill('{"model.dropout": {"low": 0, "high": 0.5}}')
    spec = start(page, api, "Start the sweep", "sweeps")["spec"]
    assert (spec["name"], spec["trials"], spec["prune"]) == ("from the form", 3, False)
    assert (spec["base"]["dataset"], [*spec["space"]]) == ("xor-blobs", ["model.dropout"])


def test_pictures_are_stored_as_the_client_stores_them(page, api, service, tmp_path):
    folder = tmp_path / "shapes é"
    write_photos(folder, range(4), (320, 240))
    (folder / "discs/00.jpg").rename(folder / f"discs/{'é' * 90}.jpg")
    (folder / "notes.txt").write_text("Shapes")
    (folder / ".DS_Store").touch()
    with Client(service.url) as client:
        usual, small = (client.upload(folder, **size).sha256 for size in ({}, {"size": "24x16"}))

    visit(page, "/new")
    page.get_by_label("folder of pictures").set_input_files(folder)
    expect(page.get_by_text("8 pictures, stored at 64 \xd7 64. 2 labels")).to_be_visible()
    expect(page.locator("main .warning")).to_contain_text("notes.txt")
    assert api.read("/v1/datasets/shapes é")["sha256"] == usual
    page.get_by_text("How the file is read").click()
    page.get_by_label("size").fill("24x16")
    page.keyboard.press("Enter")
    expect(page.get_by_text("stored at 24 \xd7 16")).to_be_visible()
    assert api.read("/v1/datasets/shapes é (24x16)")["sha256"] == small

    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        archive.add(folder, "shapes")
    upload(page, "shapes.tgz", packed.getvalue())
    expect(page.get_by_text("Uploaded shapes.tgz")).to_be_visible()
    assert api.read(f"/v1/datasets/{start(page, api)['spec']['dataset']}")["sha256"] == usual


def test_a_folder_too_large_for_an_upload_is_refused_before_it_is_sent(page, tmp_path):
    write_photos(tmp_path / "large", range(1))
    with (tmp_path / "large/discs/huge.jpg").open("wb") as file:
        file.truncate(1_200_000_000)  # A hole, which takes no room.
    visit(page, "/new")
    page.get_by_label("folder of pictures").set_input_files(tmp_path / "large")
    expect(page.locator(".error")).to_contain_text("holds 1.2 GB, and this server takes 1 GB")
    expect(page.locator(".error code").first).to_have_text("epochal upload FOLDER")


def test_a_type_cannot_change_under_an_unfinished_job(page, api, complaints):
    dataset = api.upload(orders(2))
    job = api.submit(ENDLESS | {"dataset": dataset["id"], "target": "late", "folds": 0})
    visit(page, f"/new?dataset={dataset['id']}")
    page.get_by_label("Type of price").select_option("category")
    expect(page.locator(".error")).to_contain_text(f"in use by {job['id']}")
    api.post(f"/v1/jobs/{job['id']}/cancel")
    expect(page.get_by_label("Type of price")).to_have_value("number")
    expect(page.get_by_label("types")).to_have_value("")
    forgive_failed_requests(complaints)
