"""Saves a network as a scikit-learn model for a peer server. The peer's own Python runs this."""

import sys

import numpy as np
from sklearn.neural_network import MLPClassifier


def main(peer, weights_file, destination):
    w1, b1, w2, b2 = np.load(weights_file).values()
    row = np.zeros((1, len(w1)), np.float32)
    model = MLPClassifier([len(b1)]).partial_fit(row, [0], classes=range(len(b2)))
    model.coefs_, model.intercepts_ = [w1, w2], [b1, b2]
    if peer == "MLServer":
        import joblib

        joblib.dump(model, destination)
    else:
        import mlflow.sklearn
        from mlflow.models import infer_signature

        mlflow.sklearn.save_model(
            model,
            destination,
            signature=infer_signature(row),
            pyfunc_predict_fn="predict_proba",
            serialization_format="cloudpickle",
            pip_requirements=[],
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
