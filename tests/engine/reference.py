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


class Stage:
    """Convolution, max pooling, normalisation and activation of x[n, height, width, channels]."""

    def __init__(self, spec, function, x, layers):
        self.spec, self.function, self.shape, size = spec, function, x.shape, spec.kernel
        _, height, width, _ = x.shape
        margins = (size - 1) // 2, size // 2
        framed = np.pad(x, [(0, 0), margins, margins, (0, 0)])
        self.shifts = [np.s_[:, i : i + height, j : j + width] for i, j in np.ndindex(size, size)]
        self.patches = np.concatenate([framed[shift] for shift in self.shifts], axis=3)
        self.weights, biases = next(layers)
        if spec.norm and size > 1:
            centred = self.weights - self.weights.mean(axis=0)
            self.lengths = np.sqrt((centred**2).sum(axis=0) + 1e-5)
            self.weights = centred / self.lengths
        z, pool = self.patches @ self.weights + biases, spec.pool
        tall, wide = height // pool * pool, width // pool * pool
        self.places = [np.s_[:, i:tall:pool, j:wide:pool] for i, j in np.ndindex(pool, pool)]
        rivals = np.stack([z[place] for place in self.places])
        self.winners, self.logits = rivals.argmax(axis=0), rivals.max(axis=0)
        if spec.norm:
            self.deviation = np.sqrt(self.logits.var(axis=(1, 2, 3), keepdims=True) + 1e-5)
            self.standard = (self.logits - picture_mean(self.logits)) / self.deviation
            self.gains, shifts = next(layers)
            self.logits = self.standard * (1 + self.gains) + shifts
        self.y = function(self.logits)

    def backward(self, delta):
        """The derivative by x, and those by each layer's weights and biases."""
        delta, gradients = delta * self.function(self.logits + 1e-20j).imag / 1e-20, []
        if self.spec.norm:
            gradients = [((delta * self.standard).sum((0, 1, 2)), delta.sum((0, 1, 2)))]
            delta = delta * (1 + self.gains)
            along = picture_mean(delta) + self.standard * picture_mean(delta * self.standard)
            delta = (delta - along) / self.deviation
        count, height, width, channels = self.shape
        dz, size = np.zeros((count, height, width, self.spec.filters)), self.spec.kernel
        for number, place in enumerate(self.places):
            dz[place] = delta * (self.winners == number)
        dw = np.tensordot(self.patches, dz, [(0, 1, 2), (0, 1, 2)])
        if self.spec.norm and size > 1:
            along = self.weights * (self.weights * dw).sum(axis=0)
            dw = (dw - dw.mean(axis=0) - along) / self.lengths
        framed = np.zeros((count, height + size - 1, width + size - 1, channels))
        for shift, part in zip(self.shifts, np.split(dz @ self.weights.T, size**2, 3), strict=True):
            framed[shift] += part
        margin = (size - 1) // 2
        dx = framed[:, margin : margin + height, margin : margin + width]
        return dx, [(dw, dz.sum((0, 1, 2))), *gradients]


def picture_mean(x):
    return x.mean(axis=(1, 2, 3), keepdims=True)


class Reference:
    """The spec's network and loss, as functions of one flat vector of parameters."""

    def __init__(self, spec, widths, picture=None):
        self.model, self.training, self.picture = spec.model, spec.training, picture
        height, width, channels = picture or (1, 1, widths[0])
        self.shapes = []
        for stage in self.model.convolutions:
            self.shapes.append((stage.kernel**2 * channels, stage.filters))
            self.shapes += [(1, stage.filters)] * stage.norm
            height, width, channels = height // stage.pool, width // stage.pool, stage.filters
        self.first_dense = len(self.shapes)
        self.shapes += pairwise((height * width * channels, *widths[1:]))

    def layers(self, flat):
        for inputs, outputs in self.shapes:
            weights, biases, flat = np.split(flat, [inputs * outputs, (inputs + 1) * outputs])
            yield weights.reshape(inputs, outputs), biases

    def stages(self, flat, x):
        layers, stages = self.layers(flat), []
        for spec in self.model.convolutions:
            x = stages[-1].y if stages else x.reshape(-1, *self.picture)
            stages.append(Stage(spec, FUNCTIONS[self.model.activation], x, layers))
        return stages

    def trace(self, flat, x):
        """Each dense layer's input and logits."""
        if stages := self.stages(flat, x):
            x = stages[-1].y.reshape(len(x), -1)
        for weights, biases in list(self.layers(flat))[self.first_dense :]:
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
        dense = list(self.layers(flat))[self.first_dense :]
        for index, (weights, _) in reversed(list(enumerate(dense))):
            gradients.insert(0, (trace[index][0].T @ delta, delta.sum(axis=0)))
            delta = delta @ weights.T
            if index:
                slope = FUNCTIONS[self.model.activation](trace[index - 1][1] + 1j * tiny).imag
                delta = delta * slope / tiny
        for stage in reversed(self.stages(flat, x)):
            delta, own = stage.backward(delta.reshape(stage.y.shape))
            gradients = own + gradients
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
