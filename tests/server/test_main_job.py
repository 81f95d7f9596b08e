"""The main job, on both stacks: MNIST from a posted spec to predictions that outlast a restart."""

import numpy as np

import epochal
from epochal.data.builtin import load_builtin
from harness.stack import open_stack


def test_mnist(kind, data_dir, tmp_path):
    mnist = load_builtin("mnist", data_dir, tmp_path)
    images, labels = mnist.inputs[mnist.test_rows], mnist.targets[mnist.test_rows]
    with open_stack(kind, data_dir=data_dir) as stack:
        stack.serve()
        model = stack.api.model(stack.api.train({"dataset": "mnist"}))
        answer = stack.api.predict(model["id"], images.tolist())
        accuracy = np.mean(answer["predictions"] == labels)
        assert accuracy >= 0.98
        assert accuracy == model["metrics"]["test"]["accuracy"]

        assert stack.server.stop() == 0
        stack.serve(workers=0)
        again = stack.api.predict(model["id"], images[:100].reshape(100, 784).tolist())
        assert again["probabilities"] == answer["probabilities"][:100]

        file = tmp_path / "model.safetensors"
        file.write_bytes(stack.api.get(f"/v1/models/{model['id']}/export").content)
    assert epochal.load(file).predict(images).predictions == answer["predictions"]
