"""The reading options, as a query string gives them."""

import pytest


def test_options_in_the_query_string(api):
    dataset = api.upload(
        "1.234\t01/02/2024\t7\t8\n",
        columns="price,day,zip,floor",
        header="false",
        separator="tab",
        decimal="comma",
        date_order="mdy",
        types=["zip:category", "floor:category"],
    )
    price, day, *codes = dataset["columns"]
    assert (price["name"], price["summary"]["max"]) == ("price", 1234)
    assert day["summary"]["min"] == "2024-01-02"
    assert [column["type"] for column in codes] == ["category", "category"]


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("types", "a"),
        ("types", "a:colour"),
        ("separator", '"'),
        ("encoding", "hex"),
        ("columns", ""),
    ],
)
def test_a_bad_option_is_named(api, option, value):
    reply = api.post("/v1/datasets", content="a,b\n1,2\n", params={option: value})
    assert reply.status_code == 422
    assert option in reply.json()["detail"]
