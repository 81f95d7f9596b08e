import pytest
from playwright.sync_api import expect

from harness.browser import find_chromium, open_browser
from harness.sample_tables import plane_table

PATIENCE_MILLISECONDS = 60_000
expect.set_options(timeout=PATIENCE_MILLISECONDS)


# Playwright keeps an event loop running in this thread, which other areas' tests must not meet.
@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("needs chromium on PATH")
    with open_browser() as browser:
        yield browser


@pytest.fixture(scope="module")
def context(browser, service):
    with browser.new_context(base_url=service.url) as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        yield context


@pytest.fixture
def complaints():
    """The console's errors. A test that provokes some takes them out; any that remain fail it."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(context, complaints):
    def on_console(message):
        if message.type == "error":
            complaints.append(message.text)

    def on_dialog(dialog):
        if dialog.type != "confirm":
            complaints.append(f"a script ran: {dialog.message}")
        dialog.accept()

    with context.new_page() as page:
        page.on("console", on_console)
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("dialog", on_dialog)
        yield page


@pytest.fixture(scope="session")
def blobs_job(api):
    return api.train({"dataset": "xor-blobs"})


@pytest.fixture(scope="session")
def digits_job(api, data_dir):
    return api.train({"dataset": "mnist", "training": {"epochs": 2}})


@pytest.fixture(scope="session")
def plane_jobs(api):
    """By task, a job on a table of two numbers."""
    dataset = api.upload(plane_table())["id"]
    common = {"dataset": dataset, "model": {"ensemble": 1}}
    return {
        "classification": api.train(common | {"target": "band", "ignore": ["product"]}),
        "regression": api.train(common | {"target": "product", "ignore": ["band"]}),
    }
