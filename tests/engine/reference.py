"""A float64 network, written from the textbook formulas. It shares nothing with the engine."""

from itertools import pairwise

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def softmax(z):
    powers = np.exp(z - z.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


FUNCTIONS = {
    "relu": lambda z: np.where(z.real > 0, z, 0),
    "leaky_relu": lambda z: np.where(z.real > 0, z, 0.01 * z),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "silu": lambda z: z * sigmoid(z),
    "softmax": softmax,
    "linear": lambda z: z,
}


def flatten(layers):
    return np.concatenate([array.ravel() for layer in layers for array in layer]).astype(float)


class Reference:
    """The spec's network and loss, as functions of one flat vector of parameters."""

    def __init__(self, spec, widths):
        self.model, self.training = spec.model, spec.training
        self.shapes = list(pairwise(widths))

    def layers(self, flat):
        for inputs, outputs in self.shapes:
            weights, biases, flat = np.split(flat, [inputs * outputs, (inputs + 1) * outputs])
            yield weights.reshape(inputs, outputs), biases

    def trace(self, flat, x):
        """Each layer's input and logits."""
        for weights, biases in self.layers(flat):
            logits = x @ weights + biases
            yield x, logits
            x = FUNCTIONS[self.model.activation](logits)

    def answers(self, flat, x):
        return FUNCTIONS[self.model.output](list(self.trace(flat, x))[-1][1])

    def row_losses(self, logits, y):
        answers, width = FUNCTIONS[self.model.output](logits), logits.shape[1]
        smoothing = self.training.label_smoothing
        classes = y.dtype.kind == "i"
        wanted = np.eye(width)[y] * (1 - smoothing) + smoothing / width if classes else y[:, None]
        if self.model.loss == "squared_error":
            return ((answers - wanted) ** 2).sum(axis=1) / 2
        if self.model.output == "softmax":
            return -(wanted * np.log(answers)).sum(axis=1)
        return -(wanted * np.log(answers) + (1 - wanted) * np.log(1 - answers)).sum(axis=1)

    def loss(self, flat, x, y, weights=1):
        return (weights * self.row_losses(list(self.trace(flat, x))[-1][1], y)).mean()

    def gradient(self, flat, x, y):
        """Backpropagation. Complex steps stand in for derivatives worked out by hand."""
        trace, tiny = list(self.trace(flat, x)), 1e-20
        logits = trace[-1][1]
        nudged = [logits + 1j * tiny * unit for unit in np.eye(logits.shape[1])]
        delta = np.stack([self.row_losses(z, y).imag for z in nudged], axis=1) / tiny / len(x)
        gradients = []
        for index, (weights, _) in reversed(list(enumerate(self.layers(flat)))):
            gradients.insert(0, (trace[index][0].T @ delta, delta.sum(axis=0)))
            if index:
                slope = FUNCTIONS[self.model.activation](trace[index - 1][1] + 1j * tiny).imag
                delta = delta @ weights.T * slope / tiny
        return flatten(gradients)

    def rate(self, step, steps):
        training = self.training
        if training.schedule == "robbins_monro":
            return (training.tau0 + step) ** -training.kappa
        knots = {
            "constant": [(0, 1), (1, 1)],
            "cosine": [(0, 1), (1, 0)],
            "one_cycle": [(0, 0.04), (0.3, 1)] if step < 0.3 * steps else [(0.3, 1), (1, 0)],
        }
        (begin, first), (end, last) = knots[training.schedule]
        angle = np.pi * (step / steps - begin) / (end - begin)
        return training.learning_rate * (last + (first - last) * (1 + np.cos(angle)) / 2)

    def train(self, flat, x, y, batches):
        """The served parameters after one update on each batch of row numbers."""
        training = self.training
        is_weight = flatten((np.ones_like(w), np.zeros_like(b)) for w, b in self.layers(flat))
        decay = training.weight_decay * is_weight
        mean, square, average = 0, 0, flat
        for step, batch in enumerate(batches):
            rate, gradient = self.rate(step, len(batches)), self.gradient(flat, x[batch], y[batch])
            if training.optimizer == "adamw":
                flat = flat * (1 - rate * decay)
            else:
                gradient = gradient + decay * flat
            if training.optimizer == "sgd":
                move = mean = training.momentum * mean + gradient
            else:
                mean = 0.9 * mean + 0.1 * gradient
                square = 0.999 * square + 0.001 * gradient**2
                size = np.sqrt(square / (1 - 0.999 ** (step + 1))) + 1e-8
                move = mean / (1 - 0.9 ** (step + 1)) / size
            flat = flat - rate * move
            average = average + (flat - average) / (1 + training.averaging * step)
        return average
