"""Sessions and forwarded headers, with the application in this process and a real database."""

from contextlib import ExitStack
from urllib.parse import urljoin

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from sqlalchemy import event, select

from epochal.server.api.deferrals import STARTED
from epochal.server.app import create_app
from epochal.server.operations.service import Service
from epochal.server.store.migrate import migrate
from epochal.server.store.schema import sessions
from epochal.settings import Settings
from harness.servers import Postgres, missing_servers, until

KEY = "the-key"


@pytest.fixture
def start(tmp_path):
    """Makes a client of one more API process on the same home."""
    with ExitStack() as cleanup:

        def start(api_key=KEY, **more):
            service = Service(Settings(home=tmp_path, api_key=api_key, **more))
            cleanup.callback(service.database.engine.dispose)
            migrate(service.database)
            client = create_app(service).test_client(use_cookies=False)
            client.environ_base |= {"wsgi.input_terminated": True, STARTED: 0}  # The front's part.
            client.database = service.database
            return client

        yield start


def sign_in(client, **headers):
    reply = client.post("/v1/session", json={"key": KEY}, headers=headers)
    return reply.headers["Set-Cookie"].partition(";")[0]


def status(client, cookie, **headers):
    return client.get("/v1/jobs", headers={"Cookie": cookie, **headers}).status_code


def stored(client):
    with client.database.read() as connection:
        return connection.scalars(select(sessions.c.id)).all()


def test_sessions_end_one_by_one_or_all_with_the_key(start):
    client, other = start(), start()
    first, second, third = (sign_in(client) for _ in range(3))
    other.delete("/v1/session", headers={"Cookie": first})
    renewed = sign_in(other, Cookie=second)
    assert [status(client, c) for c in (first, second, third, renewed)] == [401, 401, 200, 200]
    assert [status(client, f"epochal={digest}") for digest in stored(client)] == [401, 401]
    assert status(start("a-new-key"), third) == 401


def test_sessions_expire_and_their_rows_go(start):
    brief, usual = start(session_seconds=1), start()
    lasting, expiring = sign_in(usual), sign_in(brief)
    until(lambda: status(usual, expiring) == 401, 10)
    sign_in(usual)
    assert (status(usual, lasting), len(stored(usual))) == (200, 2)


def test_only_a_bearer_key_overrides_the_cookie(start):
    client = start()
    cookie = sign_in(client)
    assert status(client, cookie, Authorization="Basic dXNlcjpwYXNz") == 200
    assert status(client, "", Authorization="Basic dXNlcjpwYXNz") == 401
    assert status(client, cookie, Authorization="Basic dXNlcjpwYXNz", Origin="http://page") == 403
    assert status(client, cookie, Authorization="Bearer wrong") == 401


def test_keys_and_probes_are_checked_without_the_database(start):
    client, checkouts = start(), []
    cookie = {"Cookie": sign_in(client)}
    event.listen(client.database.engine, "checkout", lambda *_: checkouts.append(1))
    assert client.get("/v2", headers=cookie | {"Authorization": f"Bearer {KEY}"}).status_code == 200
    assert client.get("/v2/health/live", headers=cookie).status_code == 200
    assert not checkouts
    assert client.get("/v2", headers=cookie).status_code == 200
    assert checkouts


def test_an_outage_of_postgresql_signs_nobody_out(start):
    if missing := missing_servers():
        pytest.skip(f"needs {missing} installed")
    with Postgres() as postgres:
        client = start(database_url=postgres.new_database())
        cookie = sign_in(client)
        postgres.crash()
        page = client.get("/models/any", headers={"Cookie": cookie})
        assert (page.status_code, "pages/model.js" in page.text) == (503, True)
        refused = client.delete("/v1/session", headers={"Cookie": cookie})
        assert (refused.status_code, "Set-Cookie" in refused.headers) == (503, False)
        postgres.start()
        assert status(client, cookie) == 200
        client.delete("/v1/session", headers={"Cookie": cookie})
        assert (status(client, cookie), stored(client)) == (401, [])


def test_under_a_rewritten_host_a_session_serves_the_origin_that_signed_in(start):
    client, ours = start(), "http://public.test:8080"
    cookie = sign_in(client, Origin=ours)
    assert status(client, cookie, Origin=ours) == 200
    assert status(client, cookie, Origin="http://public.test:8081") == 403
    assert status(client, cookie, Origin=ours, **{"Sec-Fetch-Site": "same-site"}) == 403
    assert status(client, cookie.replace("8080", "8081"), Origin="http://public.test:8081") == 401
    for headers in ({"Origin": "null"}, {"Origin": ours, "Sec-Fetch-Site": "cross-site"}):
        assert client.post("/v1/session", json={"key": KEY}, headers=headers).status_code == 403


def test_the_cookie_is_secure_wherever_tls_shows(start):
    client = start()
    for headers, is_secure in [
        ({}, False),
        ({"X-Forwarded-Proto": "http", "Origin": "http://public.test"}, False),
        ({"X-Forwarded-Proto": "https"}, True),
        ({"X-Forwarded-Proto": "https, http"}, True),
        ({"Origin": "https://public.test"}, True),
    ]:
        reply = client.post("/v1/session", json={"key": KEY}, headers=headers)
        assert ("; Secure" in reply.headers["Set-Cookie"]) == is_secure, headers


def test_a_prefix_is_refused_or_stays_a_plain_path_on_this_site(start):
    client, outcomes = start(), set()
    pieces = ["/", "/a", "/v1.2", "/b_~-", "..", "\\", '"', "'", "<", ";", "%2f", "?", " ", "é"]

    @settings(suppress_health_check=list(HealthCheck))
    @given(st.lists(st.sampled_from(pieces), max_size=4).map("".join))
    @example("//page.test")
    @example("https://page.test")
    @example("/a/../v1.2")
    @example("/a/v1.2/")
    def check(prefix):
        headers = {"X-Forwarded-Prefix": prefix, "Authorization": f"Bearer {KEY}"}
        page, root = client.get("/", headers=headers), prefix.removesuffix("/")
        outcomes.add(page.status_code)
        if page.status_code == 400:
            assert page.json["detail"].startswith("X-Forwarded-Prefix must be")
        else:
            assert f'href="{root}/new"' in page.text
            assert urljoin("https://ours/", f"{root}/new") == f"https://ours{root}/new"
            assert not set(root) & set("\\\"'<;%? é")

    check()
    assert outcomes == {200, 400}
