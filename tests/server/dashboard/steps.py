"""What the tests of several pages do."""

from playwright.sync_api import expect

ENDLESS = {"training": {"epochs": 1_000_000, "early_stopping": None}, "max_seconds": 200}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def upload(page, name, content):
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.get_by_label("Drop a file").set_input_files(file)


def forgive_failed_requests(complaints):
    complaints[:] = [text for text in complaints if not text.startswith("Failed to load")]


def start(page, api, label="Start training", kind="jobs"):
    """Start what the form describes, and return it. It is cancelled, unless it has ended."""
    press(page, label)
    expect(page.locator(".heading .status")).to_be_visible()
    path = f"/v1/{kind}/{page.url.rpartition('/')[2]}"
    api.post(f"{path}/cancel")
    return api.read(path)
