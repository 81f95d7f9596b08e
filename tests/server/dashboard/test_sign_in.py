"""A new server with a key and no workers."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from epochal.server.dashboard import PAGES
from harness.browser import visit
from harness.stack import open_stack

KEY = "a key for the dashboard's tests"


@pytest.fixture(scope="module")
def locked():
    with open_stack(api_key=KEY) as stack:
        stack.serve(workers=0)
        yield stack


def test_signing_in_and_out(page, locked, complaints):
    visit(page, f"{locked.url}/models")
    page.keyboard.type("wrong\n")
    expect(page.locator(".notice")).to_contain_text("The key is wrong")
    page.keyboard.type(f"{KEY}\n")
    expect(page.get_by_text("No models yet")).to_be_visible()
    assert KEY not in page.content() + str(page.context.cookies())

    for section, text in (("Datasets", "No uploads"), ("Sweeps", "No sweeps"), ("Jobs", "No jobs")):
        page.get_by_role("link", name=section, exact=True).click()
        expect(page.get_by_text(f"{text} yet")).to_be_visible()
    locked.api.submit({"dataset": "xor"})
    expect(page.locator(".notice")).to_contain_text("No worker is alive")

    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Jobs")
    page.context.clear_cookies()  # The live page finds that its session has ended.
    expect(page.locator("h1")).to_have_text("Sign in")
    complaints[:] = [text for text in complaints if "401" not in text]


@pytest.mark.parametrize("rule", PAGES)
def test_pages_need_the_key_and_may_load_only_their_own_files(locked, rule):
    path = rule.replace("<ref>", "any")
    with httpx.Client(base_url=locked.url, trust_env=False) as stranger:
        refused, allowed = stranger.get(path), locked.api.get(path)
        assert (refused.status_code, allowed.status_code) == (401, 200)
        assert "sign-in.js" in refused.text
        for reply in (refused, allowed):
            policy = reply.headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy
            assert "frame-ancestors 'none'" in policy
            assert "unsafe" not in policy
        script = re.search(r'<script type="module" src="(.*?)"', allowed.text)[1]
        assert stranger.get(script).status_code == 200
