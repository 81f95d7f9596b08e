"""Schemathesis sends generated requests, good and bad, to every route."""

import json
import re
import subprocess
import sys

from harness.stack import open_stack

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"


def fuzz(stack, folder, examples, seed):
    """Half of the time, paths name things that exist, so that requests get past the 404."""
    job = stack.api.train({"dataset": "xor", "alias": "live"})
    (folder / "schemathesis.toml").write_text(
        f"""
        [dictionaries.ids]
        values = ["{job["id"]}"]
        [dictionaries.refs]
        values = ["live"]
        [dictionaries.datasets]
        values = ["xor", "xor-blobs"]
        [parameters]
        "path.id" = {{ dictionary = "ids", probability = 0.5 }}
        "path.ref" = {{ dictionary = "refs", probability = 0.5 }}
        "body.dataset" = {{ dictionary = "datasets", probability = 0.8 }}
        "query.wait" = 0
        """
    )
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{stack.url}/openapi.json"),
        f"--checks={CHECKS},response_schema_conformance",
        f"--max-examples={examples}",
        f"--seed={seed}",
        "--phases=fuzzing",
        "--generation-database=none",
    ]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_no_request_gets_a_5xx_or_an_undocumented_reply(tmp_path):
    with open_stack(max_epochs=100, max_parameters=100_000, max_trials=3) as stack:
        stack.serve()
        result = fuzz(stack, tmp_path, examples=10, seed=1)
        assert result.returncode == 0, result.stdout + result.stderr
        assert int(re.search(r"(\d+) generated", result.stdout)[1]) > 200
        assert "job raised" not in stack.logs()


def test_the_document_names_every_field_of_a_report(api):
    schemas = api.read("/openapi.json")["components"]["schemas"]
    model = api.model(api.train({"dataset": "xor"}))
    figures = schemas["ModelMetrics"]["properties"]["test"]["anyOf"][0]
    assert figures["properties"].keys() == model["metrics"]["test"].keys()
    insight = api.read(f"/v1/models/{model['id']}/insight")
    assert {"rows", "points"} <= insight.keys() <= schemas["Insight"]["properties"].keys()


def test_every_example_runs(api):
    """In the document's order, each being what Swagger UI fills in for "Try it out"."""
    without = []
    for path, operations in api.read("/openapi.json")["paths"].items():
        for method, operation in operations.items():
            bodies = operation.get("requestBody", {}).get("content", {})
            examples = {kind: body["example"] for kind, body in bodies.items() if "example" in body}
            if bodies and not examples:
                without.append(path)
            values = {item["name"]: item.get("example") for item in operation.get("parameters", [])}
            if "{version}" in path and examples:  # An id, which no document can know.
                values["version"] = api.read(f"/v1/models/{values['name']}")["id"]
            for kind, example in examples.items():
                content = example if isinstance(example, str) else json.dumps(example)
                url, headers = path.format(**values), {"Content-Type": kind}
                reply = api.request(method, url, content=content, headers=headers)
                assert reply.is_success, (url, reply.text)
                if reply.status_code == 202:
                    assert api.read(reply.headers["Location"], wait=240)["status"] == "succeeded"
    assert without == ["/v1/session"]  # Its body is the key.


def test_the_docs_page_needs_no_other_host(api):
    links = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', api.get("/docs").text)
    assert [(link[0], api.get(link).status_code) for link in links] == [("/", 200)] * 2
