import io

import numpy as np
import pytest
from PIL import Image

from epochal.model.trained import Model
from epochal.server.plots.boundary import draw_boundary
from epochal.server.plots.gallery import draw_gallery


def fetch(api, job, name, **params):
    reply = api.get(f"/v1/models/{job['model_id']}/{name}.png", params=params)
    assert (reply.status_code, reply.headers["Content-Type"]) == (200, "image/png"), reply.text
    return decode(reply.content)


def decode(png):
    return np.array(Image.open(io.BytesIO(png)).convert("RGB"), float)


def blueness(picture, across, down):
    """The first class is blue and the second orange."""
    top, left = int(down * picture.shape[0]), int(across * picture.shape[1])
    red, _, blue = np.median(picture[top - 40 : top + 40, left - 40 : left + 40], axis=(0, 1))
    return blue - red


def test_the_boundary_shades_each_corner_of_xor_by_its_class(api, blobs_job):
    picture = fetch(api, blobs_job, "boundary")
    assert blueness(picture, 0.25, 0.7) > 15
    assert blueness(picture, 0.8, 0.2) > 15
    assert blueness(picture, 0.25, 0.2) < -15
    assert blueness(picture, 0.8, 0.7) < -15


def test_the_dark_theme_has_dark_paper(api, blobs_job):
    assert fetch(api, blobs_job, "boundary")[0, 0].min() == 255
    assert fetch(api, blobs_job, "boundary", theme="dark")[0, 0].max() < 50


def test_a_table_of_two_numbers_is_drawn_with_its_first_column_across(api, plane_jobs):
    """Its names and labels hold markup, broken mathtext and a letter that the font lacks."""
    bands = fetch(api, plane_jobs["classification"], "boundary")
    assert blueness(bands, 0.25, 0.3) > 15  # The smallest sizes have the first label.
    assert blueness(bands, 0.25, 0.7) > 15
    surface = fetch(api, plane_jobs["regression"], "boundary")
    assert blueness(surface, 0.15, 0.8) > 0 > blueness(surface, 0.75, 0.1)  # purple to yellow


@pytest.mark.parametrize("places", [[[3, 3]], [[-1e300, 1e-300], [1e300, 2e-300]]])
def test_points_with_no_spread_or_a_vast_one_are_drawn(api, blobs_job, places):
    model = Model.from_bytes(api.get(f"/v1/models/{blobs_job['model_id']}/export").content)
    picture = decode(draw_boundary(model, [[*place, 0] for place in places], False))
    assert abs(blueness(picture, 0.3, 0.25)) > 5


def test_the_gallery_has_a_row_for_each_ten_mistakes(api, digits_job):
    mistakes = api.read(f"/v1/models/{digits_job['model_id']}/insight")["misclassified"]
    picture = fetch(api, digits_job, "misclassified")
    inside_images = (picture.max(axis=2) < 10).mean(axis=1) > 0.2
    assert np.count_nonzero(np.diff(inside_images.astype(int)) == 1) == len(mistakes) / 10 == 10


def test_the_gallery_draws_colour_images_and_no_images():
    red = {"pixels": "/wAA" * 6, "label": "$\\bad{$ and long", "predicted": "b"}
    assert (decode(draw_gallery([red], [2, 3, 3], False)) == [255, 0, 0]).all(axis=2).any()
    assert decode(draw_gallery([], [28, 28], False)).mean() > 240


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("{blobs}/misclassified.png", 422, "classifies images"),
        ("{digits}/boundary.png", 422, "two numbers"),
        ("{blobs}/boundary.png?theme=blue", 422, "theme"),
        ("nothing/boundary.png", 404, "nothing"),
    ],
)
def test_a_picture_that_cannot_be_drawn_says_why(api, blobs_job, digits_job, path, status, cause):
    path = path.format(blobs=blobs_job["model_id"], digits=digits_job["model_id"])
    reply = api.get(f"/v1/models/{path}")
    assert reply.status_code == status
    assert cause in reply.json()["detail"]
