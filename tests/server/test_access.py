import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from epochal.server.api.express import LONGEST_QUERY
from harness.stack import open_stack

KEY, PREDICT_KEY = "the-admin-key", "the-predict-key"
PROBES = ("/v2/health/live", "/v2/health/ready")


@pytest.fixture(scope="module")
def locked():
    with open_stack(api_key=KEY, predict_key=PREDICT_KEY) as stack:
        stack.serve("--web-workers", 2)
        stack.model_id = stack.api.train({"dataset": "xor"})["model_id"]
        yield stack


@pytest.fixture
def stranger(locked):
    with httpx.Client(base_url=locked.url, trust_env=False, timeout=60) as client:
        yield client


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_every_route_but_health_and_sign_in_needs_the_key(locked, stranger):
    paths = locked.api.read("/openapi.json")["paths"]
    routes = {(method, path) for path, methods in paths.items() for method in methods}
    routes |= {("get", path) for path in ("/", "/docs", "/openapi.json", "/nowhere")}
    for headers in ({}, bearer("wrong"), {"Authorization": KEY}):
        unguarded = {
            path
            for method, path in routes
            if stranger.request(method, path, headers=headers).status_code != 401
        }
        assert unguarded == {"/healthz", "/readyz", "/v1/session", *PROBES}
    assert stranger.get("/docs/static/css/swagger-ui.css").status_code == 200
    assert [stranger.get(path).status_code for path in PROBES] == [200, 200]
    assert KEY not in locked.logs()


def test_the_predict_key_may_only_predict(locked, stranger):
    model, headers = f"/v1/models/{locked.model_id}", bearer(PREDICT_KEY)
    reply = stranger.post(f"{model}/predict", json={"inputs": [[0, 1]]}, headers=headers)
    assert reply.json()["predictions"] == [1]
    for method, path in [("GET", model), ("GET", f"{model}/export"), ("POST", "/v1/jobs")]:
        assert stranger.request(method, path, headers=headers).status_code == 403
    assert stranger.post("/v1/session", json={"key": PREDICT_KEY}).status_code == 401


def test_a_session_works_only_from_our_own_pages(locked, stranger):
    cookie = stranger.post("/v1/session", json={"key": KEY}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert KEY not in cookie
    assert stranger.get("/v1/jobs", headers={"Origin": locked.url}).status_code == 200
    assert stranger.get("/v1/jobs", headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
    stranger.delete("/v1/session")
    assert stranger.get("/v1/jobs").status_code == 401


def test_signing_out_ends_the_session_in_every_process(locked, stranger):
    cookie = stranger.post("/v1/session", json={"key": KEY}).cookies["epochal"]

    def statuses():
        headers = {"Cookie": f"epochal={cookie}", "Connection": "close"}
        return {stranger.get("/v1/jobs", headers=headers).status_code for _ in range(20)}

    assert statuses() == {200}
    stranger.delete("/v1/session")
    assert statuses() == {401}


@pytest.mark.parametrize("query", ["", "?" + "&" * (LONGEST_QUERY + 1)], ids=["express", "flask"])
def test_a_session_predicts_only_from_our_own_pages(locked, stranger, query):
    def status(origin):
        path = f"/v1/models/{locked.model_id}/predict{query}"
        return stranger.post(
            path, json={"inputs": [[0, 1]]}, headers={"Origin": origin}
        ).status_code

    assert status(locked.url) == 401
    stranger.post("/v1/session", json={"key": KEY})
    assert (status(locked.url), status("http://127.0.0.1:1")) == (200, 403)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1234"}, 202),
        ({"Host": "[::1]:1234"}, 202),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "rebound.example", "X-Forwarded-Host": "localhost"}, 403),
        ({"Host": "rebound.example", "Forwarded": "host=localhost;for=127.0.0.1"}, 403),
        ({"Origin": "https://page.example", "X-Forwarded-Host": "page.example"}, 403),
        ({"Origin": "https://page.example", "Cookie": "epochal=a.https://page.example"}, 403),
    ],
)
def test_other_pages_cannot_drive_a_keyless_server(api, headers, status):
    assert api.post("/v1/jobs", json={"dataset": "xor"}, headers=headers).status_code == status


def test_prometheus_counts_requests_of_all_processes(locked, stranger):
    for _ in range(40):
        stranger.get("/v1/workers", headers=bearer(KEY) | {"Connection": "close"})
    families = text_string_to_metric_families(locked.api.get("/metrics").text)
    samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert samples["epochal_http_request_duration_seconds_count", "GET", "/v1/workers", "200"] == 40
    assert samples["epochal_jobs", "succeeded"] == 1
    assert samples["epochal_slots",] == 1
