"""A server with a key behind a real nginx: the manual's example, and nginx's defaults."""

import io
import re
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from epochal import Client
from epochal.client import Unreachable
from epochal.client.connection import Connection
from epochal.errors import Invalid, TooLarge, Unauthorized
from epochal.limits import Limits
from epochal.server.dashboard import PAGES
from epochal.specs.queries import Wait
from harness.browser import visit
from harness.nginx import HOST, Nginx, find_nginx
from harness.sample_tables import plane_table
from harness.servers import free_port
from harness.stack import Api, open_stack

KEY = "the-key"
MANUAL = (Path(__file__).parents[3] / "docs/deployment.md").read_text()
EXAMPLE = re.search(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)[1]
DEFAULTS = """
server {
    listen 127.0.0.1:%(http)d;
    listen 127.0.0.1:%(https)d ssl;
    ssl_certificate cert.pem;
    ssl_certificate_key key.pem;
    auth_basic proxy;
    auth_basic_user_file users;
    location / { proxy_pass %(server)s; }
}
"""
CSV = {"Content-Type": "text/csv"}
TARGETS = "all => all.map(e => new URL(e.href || e.src || e.srcset || e.action, location).href)"
ENDLESS = {"dataset": "xor-blobs", "training": {"epochs": 1_000_000, "early_stopping": None}}


@pytest.fixture(scope="module")
def site():
    if not find_nginx():
        pytest.skip("needs nginx and openssl")
    with open_stack(api_key=KEY, max_upload_bytes=5_000_000) as stack, Nginx() as nginx:
        stack.serve()
        ports = {name: free_port() for name in ("example", "http", "https")}
        example = (
            EXAMPLE.replace("127.0.0.1:8000", f"127.0.0.1:{stack.port}")
            .replace("listen 443", f"listen 127.0.0.1:{ports['example']}")
            .replace("/etc/ssl/epochal/", "")
        )
        (nginx.folder / "users").write_text("user:{PLAIN}password\n")
        nginx.serve(example + DEFAULTS % (ports | {"server": stack.url}), ports["example"])
        url = f"https://127.0.0.1:{ports['example']}/epochal"
        options = {"headers": stack.api.headers, "verify": nginx.trust, "trust_env": False}
        with Api(base_url=url, timeout=120, **options) as api:
            yield SimpleNamespace(stack=stack, nginx=nginx, ports=ports, url=url, api=api)


@pytest.fixture(scope="module")
def context(browser):
    basic = {"username": "user", "password": "password"}
    with browser.new_context(ignore_https_errors=True, http_credentials=basic) as context:
        context.set_default_timeout(60_000)
        yield context


@pytest.fixture
def client(site, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(site.nginx.certificate))
    with Client(f"{site.url}/", KEY) as client:
        yield client


def sign_in(page, url):
    page.context.clear_cookies()
    visit(page, url)
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    (cookie,) = page.context.cookies()
    return cookie


def sign_out(page, site, cookie, complaints):
    copy = {"Cookie": f"epochal={cookie['value']}", "Authorization": ""}
    assert site.api.get("/v1/jobs", headers=copy).status_code == 200
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in")
    assert page.context.cookies() == []
    assert site.api.get("/v1/jobs", headers=copy).status_code == 401
    complaints[:] = [text for text in complaints if "401" not in text]


def test_the_dashboard_never_leaves_its_prefix(page, site, complaints):
    root, addresses = site.url.replace("127.0.0.1", HOST), set()
    page.on("request", lambda request: addresses.add(request.url))
    cookie = sign_in(page, f"{root}/new")
    assert (cookie["secure"], cookie["httpOnly"], cookie["path"]) == (True, True, "/epochal")

    file = {"name": "plane.csv", "mimeType": "text/csv", "buffer": plane_table()}
    page.get_by_label("Drop a file").set_input_files(file)
    page.get_by_label("Column to predict").select_option("band")
    page.get_by_label("Use product").uncheck()
    page.get_by_text("More settings").click()
    page.get_by_label("as JSON").fill('{"model": {"hidden": [4]}, "training": {"epochs": 3}}')
    page.get_by_role("button", name="Start training").click()
    page.get_by_role("link", name="Open the model").click()
    expect(page.locator(".snippet pre").first).to_contain_text(f"curl '{root}/v1/models/")
    page.locator("img.boundary").scroll_into_view_if_needed()
    page.locator("img.boundary").evaluate("picture => picture.decode()")

    (job,) = site.api.items("/v1/jobs", dataset="plane.csv")
    search = {
        "base": {"dataset": "xor"},
        "trials": 1,
        "space": {"model.hidden": {"choices": [[4], [8]]}},
    }
    sweep = site.api.post("/v1/sweeps", json=search).raise_for_status().json()
    site.api.read(f"/v1/sweeps/{sweep['id']}", wait=100)
    refs = {"job": job["id"], "model": job["model_id"], "sweep": sweep["id"]}
    queries = {"compare": f"?job={job['id']}", "jobs": "?cursor=1000"}
    for kind in "evaluation", "scoring":
        run = {"model": job["model_id"], "dataset": "plane.csv"}
        refs[kind] = site.api.post(f"/v1/{kind}s", json=run).raise_for_status().json()["id"]
        site.api.read(f"/v1/{kind}s/{refs[kind]}", wait=100)
        queries[f"new-{kind}"] = f"?model={job['model_id']}"
    for rule, (script, _) in PAGES.items():
        visit(page, root + rule.replace("<ref>", refs.get(script, "")) + queries.get(script, ""))
        addresses.update(page.locator("[href], [src], [srcset], [action]").evaluate_all(TARGETS))
    visit(page, f"{root}/sweeps/{sweep['id']}")
    page.get_by_role("button", name="Delete", exact=True).click()
    page.wait_for_url(f"{root}/sweeps")

    page.get_by_role("link", name="API", exact=True).click()
    page.get_by_text("List live workers").click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response(f"{root}/v1/workers*") as tried:
        page.get_by_role("button", name="Execute").click()
    assert tried.value.status == 200

    ours = (f"{root}/", "data:")
    assert {url for url in addresses if not url.startswith(ours)} == set()
    assert not [url for url in addresses if "/epochal/epochal" in url]
    visit(page, root)
    sign_out(page, site, cookie, complaints)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_default_host_and_a_password_at_the_proxy(page, site, scheme, complaints):
    dataset = site.api.upload("x,y\n1,2\n3,4\n", name=f"over-{scheme}")
    cookie = sign_in(page, f"{scheme}://{HOST}:{site.ports[scheme]}/datasets")
    assert cookie["secure"] == (scheme == "https")
    row = page.get_by_role("row", name=f"over-{scheme} ")
    with page.expect_navigation():
        row.get_by_role("button", name="Delete").click()
    assert site.api.get(f"/v1/datasets/{dataset['id']}").status_code == 404
    sign_out(page, site, cookie, complaints)


def test_location_and_the_events_of_a_job_that_goes_on(site):
    reply = site.api.post("/v1/jobs", json=ENDLESS)
    job = reply.url.join(reply.headers["Location"])
    assert job == f"{site.url}/v1/jobs/{reply.json()['id']}"
    site.api.post(f"{job}/pause").raise_for_status()
    with site.api.stream("GET", f"{job}/events") as events:
        assert "event: job" in events.iter_lines()
    site.api.post(f"{job}/cancel").raise_for_status()


def test_the_example_allows_the_largest_upload_and_the_longest_wait():
    gibibytes = int(re.search(r"client_max_body_size (\d+)g;", EXAMPLE)[1])
    seconds = int(re.search(r"proxy_read_timeout (\d+)s;", EXAMPLE)[1])
    assert gibibytes << 30 >= Limits().max_upload_bytes
    assert seconds > Wait.model_json_schema()["properties"]["wait"]["maximum"]


def test_the_client_and_the_cli(site, client, tmp_path):
    (tmp_path / "rows.csv").write_text("x,y\n" + "1234.5,6789.5\n" * 150_000)
    assert client.upload(tmp_path / "rows.csv").rows == 150_000
    job = client.train("xor", alias="xor")
    assert list(client.predict("xor", [[0, 1]]).predictions) == [1]
    with pytest.raises(Invalid):
        client.delete_alias(f"a/../../jobs/{job.id}")
    site.stack.configure(url=site.url)
    site.stack.env["SSL_CERT_FILE"] = str(site.nginx.certificate)
    assert job.id in site.stack.run("jobs", "--json").stdout


def test_a_refused_upload_says_why(site, client, tmp_path):
    (tmp_path / "large.csv").write_text("x,y\n" + "1,2\n" * 10_000_000)
    with pytest.raises(TooLarge, match="max_upload_bytes"):
        client.upload(tmp_path / "large.csv")
    with Client(site.url, "wrong") as stranger, pytest.raises(Unauthorized):
        stranger.upload(tmp_path / "large.csv")


def test_an_upload_outlives_a_crash_of_the_proxy(site, client):
    class Crashing(io.BytesIO):
        crashes = 0

        def read(self, size):
            if self.tell() and not self.crashes:
                self.crashes += 1
                site.nginx.crash()
                site.nginx.start()
            return super().read(size)

    file = Crashing(b"x,y\n" + b"1234.5,9876.5\n" * 300_000)
    with closing(Connection(site.url, KEY)) as connection:
        dataset = connection.send("POST", "/v1/datasets", file, headers=CSV).json()
    assert (file.crashes, dataset["rows"]) == (1, 300_000)


def test_an_unknown_certificate_is_refused_with_the_remedy(site):
    with Client(site.url, KEY) as client, pytest.raises(Unreachable, match="SSL_CERT_FILE"):
        client.workers()
