import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from epochal.data.images import augment
from epochal.data.images.augment import distort, distorter
from epochal.specs.augmentation import Augmentation

NOISE = np.random.default_rng(0).integers(256, size=(200, 9, 14), dtype=np.uint8)
EVERYTHING = Augmentation(rotation=15, shear=10, scale=0.1, shift=1, elastic=1, flip=True)


def distorted(images, **bounds):
    return distort(images, Augmentation(**bounds), np.random.default_rng(1))


def spot_positions(y, x, **bounds):
    """Where a spot lands, 500 times over, from the centre of a 41 by 41 image."""
    images = np.zeros((500, 41, 41), np.uint8)
    images[:, 19 + y : 22 + y, 19 + x : 22 + x] = 255
    return np.array([ndimage.center_of_mass(image) for image in distorted(images, **bounds)]).T - 20


def values(rows):
    return rows.to_csr().toarray().tobytes()


def test_no_bounds_change_nothing():
    np.testing.assert_array_equal(distorted(NOISE), NOISE)


def test_resampling_agrees_with_scipy():
    bounds = Augmentation(rotation=40, shear=20, scale=0.3, shift=3, flip=True)
    maps = augment._affine_maps(len(NOISE), bounds, np.random.default_rng(2), 1.0)
    centre = (np.array(NOISE.shape[1:]) - 1) / 2
    for image, result, each in zip(
        NOISE, distort(NOISE, bounds, np.random.default_rng(2)), maps, strict=True
    ):
        matrix = each[::-1, 1::-1]
        offset = centre + each[::-1, 2] - matrix @ centre
        expected = ndimage.affine_transform(
            image.astype(float), matrix, offset, order=1, mode="grid-constant"
        )
        np.testing.assert_allclose(result, expected, atol=0.51)


def test_rotation_is_in_degrees_about_the_centre():
    y, x = spot_positions(0, 12, rotation=30)
    angles = np.degrees(np.arctan2(y, x))
    assert (angles.min(), angles.max()) == pytest.approx((-30, 30), abs=1)
    assert np.hypot(y, x) == pytest.approx(12, abs=0.1)


def test_shear_slants_sideways():
    y, x = spot_positions(10, 0, shear=45)
    assert (x.min(), x.max()) == pytest.approx((-10, 10), abs=0.5)
    assert y == pytest.approx(10)


def test_each_axis_is_scaled_on_its_own():
    y, x = spot_positions(10, 10, scale=0.3)
    assert (y.min(), x.min(), y.max(), x.max()) == pytest.approx((7, 7, 13, 13), abs=0.2)
    assert abs(np.corrcoef(y, x)[0, 1]) < 0.15


def test_shifts_are_whole_pixels():
    assert set(spot_positions(0, 0, shift=2).ravel()) == {-2, -1, 0, 1, 2}


@pytest.mark.parametrize("spot", [(0, 0), (-13, 12)])
def test_elastic_is_a_standard_deviation_in_pixels(spot):
    assert spot_positions(*spot, elastic=1.5).std(axis=1) == pytest.approx([1.5, 1.5], rel=0.25)


def test_half_of_the_images_are_mirrored():
    result = distorted(NOISE, flip=True)
    mirrored = (result == NOISE[:, :, ::-1]).all(axis=(1, 2))
    np.testing.assert_array_equal(result[~mirrored], NOISE[~mirrored])
    assert 0.4 < mirrored.mean() < 0.6


def test_black_stays_black():
    images = np.zeros((100, 28, 28), np.uint8)
    images[:, 8:20, 11:17] = 255
    rows = distorter(images, EVERYTHING, seed=0, epochs=1)(1, 0).packed
    assert (images > 0).mean() < rows.density < 1.4 * (images > 0).mean()
    assert rows.storage.values.max() == 1


def test_rows_depend_on_seed_epoch_and_member_alone():
    rows = distorter(NOISE, EVERYTHING, seed=0, epochs=5)
    seen = [values(rows(*key)) for key in [(1, 0), (2, 0), (1, 1), (2, 1)]]
    seen.append(values(distorter(NOISE, EVERYTHING, seed=1, epochs=5)(1, 0)))
    assert len(set(seen)) == 5
    assert values(distorter(NOISE, EVERYTHING, seed=0, epochs=5)(2, 1)) == seen[3]


def test_distortions_fade_over_the_last_epochs():
    rows = distorter(NOISE, Augmentation(flip=True, fade=0.5), seed=0, epochs=100)
    flat = NOISE.reshape(len(NOISE), -1)
    shares = [
        (np.rint(255 * rows(epoch, 0).to_csr().toarray()) != flat).any(axis=1).mean()
        for epoch in (1, 50, 75, 100)
    ]
    assert shares == pytest.approx([0.5, 0.5, 0.25, 0], abs=0.1)


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0, 0.999999999), st.floats(0, 1000))
def test_any_shape_and_bounds_stay_inside_the_image_with_one_kernel(height, width, scale, pixels):
    images = np.full((20, height, width), 7, np.uint8)
    images.flags.writeable = False
    result = distorted(images, rotation=180, shear=60, scale=scale, shift=pixels, elastic=pixels)
    assert result.shape == images.shape
    assert result.max() <= 7
    assert len(augment._warp.signatures) == 1


def test_a_colour_pictures_channels_are_distorted_together():
    colour = np.stack([NOISE, 255 - NOISE, NOISE // 2], axis=3)
    bounds = {"rotation": 20, "shift": 2, "elastic": 1, "flip": True}
    each = [distorted(colour[..., channel], **bounds) for channel in range(3)]
    np.testing.assert_array_equal(distorted(colour, **bounds), np.stack(each, axis=3))
