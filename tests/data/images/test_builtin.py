import numpy as np
import pytest

from epochal.data.builtin import BUILTIN, class_names, load_builtin


def test_xor_holds_nothing_out(tmp_path):
    xor = load_builtin("xor", tmp_path, tmp_path)
    assert xor.inputs.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert xor.targets.tolist() == [0, 1, 1, 0]
    assert len(xor.validation_rows) == len(xor.test_rows) == 0


def test_xor_blobs_are_fixed_unit_normals_around_four_centres(tmp_path):
    blobs = load_builtin("xor-blobs", tmp_path, tmp_path)
    assert blobs.inputs[0] == pytest.approx([-2.4167578, -2.0562668])
    assert blobs.validation_rows.tolist() == list(range(2000, 3000))
    assert blobs.test_rows.tolist() == list(range(3000, 4000))
    for corner, centre in enumerate([(-2, -2), (-2, 2), (2, -2), (2, 2)]):
        assert blobs.inputs[corner::4].mean(axis=0) == pytest.approx(centre, abs=0.1)
        assert blobs.inputs[corner::4].std(axis=0) == pytest.approx([1, 1], abs=0.1)
        assert set(blobs.targets[corner::4]) == {centre[0] != centre[1]}


def test_mnist_ends_with_its_published_test_rows(data_dir, tmp_path):
    mnist = load_builtin("mnist", data_dir, tmp_path)
    assert mnist.inputs.shape == (BUILTIN["mnist"].info.rows, *BUILTIN["mnist"].info.shape)
    assert mnist.inputs.dtype == np.uint8
    assert mnist.validation_rows is None
    assert len(mnist.test_rows) == 10_000
    assert mnist.targets[mnist.test_rows][:5].tolist() == [7, 2, 1, 0, 4]


def test_only_the_garments_have_names():
    names = class_names("fashion-mnist", list(range(10)))
    assert (names[0], names[9]) == ("T-shirt/top", "Ankle boot")
    assert class_names("mnist", list(range(10))) is class_names("mine", [0, 1]) is None
