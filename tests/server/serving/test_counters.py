from prometheus_client.parser import text_string_to_metric_families

from harness.stack import Api, open_stack
from tests.server.serving.customers import as_csv, customers


def test_odd_values_are_counted_for_each_alias_over_all_processes_and_routes():
    with open_stack() as stack:
        stack.serve("--web-workers", 2)
        api = stack.api
        spec = {"dataset": api.upload(as_csv(customers(300)))["id"], "target": "worth"}
        job = api.train(spec | {"ignore": ["plan"], "alias": "shop", "training": {"epochs": 1}})
        row = {"age": 4000, "spend": None, "region": "Mars", "joined": None}
        tensors = [
            {"name": "age", "datatype": "FP64", "shape": [1], "data": [4000]},
            {"name": "spend", "datatype": "FP64", "shape": [1], "data": [None]},
            {"name": "region", "datatype": "BYTES", "shape": [1], "data": ["Mars"]},
            {"name": "joined", "datatype": "FP64", "shape": [1], "data": [None]},
        ]
        requests = {
            "/v1/models/shop/predict": {"inputs": [row]},
            "/v1/models/shop/predict?verbatim=true": {"inputs": [row]},  # through Flask
            "/v2/models/shop/infer": {"inputs": tensors},
            f"/v1/models/{job['model_id']}/predict": {"inputs": [row]},
        }
        for number in range(8):
            with Api(base_url=stack.url, trust_env=False) as fresh:  # to reach either process
                for path, body in requests.items():
                    assert "far outside" in fresh.post(path, json=body).text
                assert fresh.post(f"/v1/models/{number}/predict", json={}).status_code == 404
        counted = {
            (sample.labels["alias"], sample.name): sample.value
            for family in text_string_to_metric_families(api.get("/metrics").text)
            for sample in family.samples
            if "alias" in sample.labels
        }
    each = {"predicted_rows": 1, "missing_values": 2, "unseen_values": 1, "out_of_range_values": 1}
    assert counted == {
        (alias, f"epochal_{name}_total"): rows * count
        for alias, rows in {"shop": 24, "": 8}.items()
        for name, count in each.items()
    }
