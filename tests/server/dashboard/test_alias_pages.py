"""Aliases on a model's page, also where the page is out of date."""

import json
import secrets
import subprocess

import pytest
from playwright.sync_api import expect

from harness.browser import visit
from tests.server.dashboard.steps import press
from tests.server.test_alias_expectations import point, train


@pytest.fixture(scope="module")
def models(api):
    return train(api, 3)


@pytest.fixture
def name(api):
    name = f"page-{secrets.token_hex(4)}"
    yield name
    api.delete(f"/v1/aliases/{name}")


def hand_on(api, name, *model_ids):
    for model_id in model_ids:
        point(api, f"/v1/aliases/{name}", model_id).raise_for_status()


def answering_model(page):
    command = page.locator(".snippet pre").inner_text().replace("curl", "curl --noproxy '*'")
    return json.loads(subprocess.run(["sh", "-c", command], capture_output=True).stdout)["model_id"]


def test_the_curl_line_follows_the_alias(page, api, models, name):
    first, second, third = models
    for model_id in first, second:
        visit(page, f"/models/{model_id}")
        expect(page.locator(".snippet")).to_contain_text(f"/{model_id}/predict")
        page.get_by_label("Alias").fill(name)
        press(page, "Point at this model")
        expect(page.locator(".snippet")).to_contain_text(f"/{name}/predict")
    expect(page.locator(".alias-row")).to_contain_text(f"A rollback leads to {first}")

    press(page, "Roll back")
    expect(page.locator(".heading")).to_contain_text(first)
    assert answering_model(page) == first
    page.get_by_text("History").click()
    expect(page.locator(".alias-row td:nth-child(-n + 2)")).to_have_text(
        ["This one", "Rolled back", second, "Set", "This one", "Set"]
    )
    expect(page.get_by_role("button", name="Roll back")).to_have_count(0)
    hand_on(api, name, third)
    assert answering_model(page) == third


@pytest.mark.parametrize("button", ["Roll back", "Remove"])
def test_a_page_opened_before_a_rollback_changes_nothing(
    page, api, models, name, button, complaints
):
    hand_on(api, name, *models)
    visit(page, f"/models/{name}")
    expect(page.locator(".alias-row")).to_contain_text(f"A rollback leads to {models[1]}")
    api.post(f"/v1/aliases/{name}/rollback").raise_for_status()
    press(page, button)
    expect(page.locator("#trouble")).to_contain_text(f"now names {models[1]}")
    expect(page.locator(".alias")).to_have_count(0)
    assert api.read(f"/v1/aliases/{name}")["model_id"] == models[1]
    assert "409" in complaints.pop()


def test_an_alias_that_moves_while_the_question_is_open_is_left(context, api, models, name):
    def move_and_accept(dialog):
        hand_on(api, name, models[1])
        dialog.accept()

    hand_on(api, name, models[0])
    with context.new_page() as page:
        page.on("dialog", move_and_accept)
        visit(page, f"/models/{models[2]}")
        page.get_by_label("Alias").fill(name)
        press(page, "Point at this model")
        expect(page.locator("#trouble")).to_contain_text(f"now names {models[1]}")
    assert api.read(f"/v1/aliases/{name}")["model_id"] == models[1]


@pytest.mark.parametrize("kind", ["models", "jobs"])
def test_a_delete_that_would_block_a_rollback_says_so(context, api, models, name, kind):
    hand_on(api, name, *models)
    ref = models[0] if kind == "models" else api.read(f"/v1/models/{models[0]}")["job_id"]
    with context.new_page() as page:
        visit(page, f"/{kind}/{ref}")
        if kind == "models":
            expect(page.locator(".alias-row")).to_contain_text("2 rollbacks lead to this model")
        questions = []
        page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
        with page.expect_event("dialog"):
            press(page, "Delete")
    assert f"{name} could then not be rolled back" in questions[0]
    assert api.read(f"/v1/aliases/{name}")["rollbacks"] == models[1::-1]


def test_a_model_that_lost_its_alias_is_not_shown_as_promoted(page, api, models, name):
    job = api.train({"dataset": "xor", "alias": name})
    visit(page, f"/models/{job['model_id']}")
    expect(page.locator(".notice.succeeded")).to_contain_text("Promoted")
    press(page, "Remove")
    expect(page.locator("main")).to_contain_text(f"It won “{name}”, but no longer holds it.")
    expect(page.locator(".notice.succeeded")).to_have_count(0)


def test_a_name_that_no_address_can_hold_is_not_sent(page, models):
    visit(page, f"/models/{models[0]}")
    for text, invalid in ("a/b", 1), ("..", 1), (" ", 1), ("v1.2-eu", 0):
        page.get_by_label("Alias").fill(text)
        expect(page.locator("input:invalid")).to_have_count(invalid)
