"""The workloads in scikit-learn, PyTorch and JAX, each written to be as fast as it can.

A peer is a function from a workload to a function that trains one epoch, in float32, and returns
the validation score. Importing this module holds the process to one core.
"""

import os
import time
from functools import partial
from itertools import pairwise
from statistics import median

import jax
import jax.numpy as jnp
import numpy as np
import optax
import torch
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

from benchmarks.workloads import CORES, load_images

os.sched_setaffinity(0, CORES[:1])  # JAX sizes its thread pool by this, at its first use.
threadpool_limits(1)
torch.set_num_threads(1)
torch.set_flush_denormal(True)


def _batch_size(work, rows):
    return rows if work.batch == "full" else work.batch


def scikit_learn(work):
    """It has no dropout and no sigmoid output, so it does a little less there."""
    x, y, held_x, held_y = work.split()
    model = (MLPRegressor if work.output == "linear" else MLPClassifier)(
        hidden_layer_sizes=work.hidden,
        activation={"sigmoid": "logistic"}.get(work.activation, work.activation),
        solver=work.optimizer,
        batch_size=_batch_size(work, len(x)),
        learning_rate_init=work.rate,
        shuffle=work.batch != "full",
        alpha=0,
        momentum=0,
        random_state=0,
    )
    classes = {} if work.output == "linear" else {"classes": np.unique(y)}
    return lambda: model.partial_fit(x, y, **classes).score(held_x, held_y)


def pytorch(work, one_cycle=False):
    x, y, held_x, held_y = map(torch.from_numpy, work.split())
    activation = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh, "sigmoid": torch.nn.Sigmoid}
    torch.manual_seed(0)
    layers = []
    for inputs, outputs in pairwise(work.widths):
        if layers:
            layers.append(activation[work.activation]())
            layers += [torch.nn.Dropout(work.dropout)] if work.dropout else []
        layers.append(torch.nn.Linear(inputs, outputs))
    model, size = torch.nn.Sequential(*layers), _batch_size(work, len(x))
    kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
    optimizer = kind[work.optimizer](model.parameters(), lr=work.rate, fused=True)
    steps = work.epochs * -(-len(x) // size)
    cycle = one_cycle and torch.optim.lr_scheduler.OneCycleLR(optimizer, work.rate, steps)

    def loss(logits, y):
        if work.output == "softmax":
            return torch.nn.functional.cross_entropy(logits, y.long())
        if work.output == "linear":
            return torch.nn.functional.mse_loss(logits[:, 0], y) / 2
        return (logits.sigmoid() - torch.eye(logits.shape[1])[y]).square().sum() / (2 * len(y))

    def epoch():
        model.train()
        for rows in [slice(None)] if size == len(x) else torch.randperm(len(x)).split(size):
            optimizer.zero_grad()
            loss(model(x[rows]), y[rows]).backward()
            optimizer.step()
            if cycle:
                cycle.step()
        model.eval()
        with torch.no_grad():
            logits = model(held_x)
            right = (logits.argmax(dim=1) == held_y).float().mean()
            return loss(logits, held_y).item(), right.item()

    epoch.model = model
    return epoch


def jax_scan(work):
    """The whole epoch is one compiled call. A last, smaller batch is dropped."""
    data = tuple(map(jnp.asarray, work.split()))
    count = len(data[0])
    size, activation = _batch_size(work, count), getattr(jax.nn, work.activation)
    optimizer = getattr(optax, work.optimizer)(work.rate)
    draw = jax.nn.initializers.glorot_uniform()
    layers = [
        (draw(jax.random.key(index), shape), jnp.zeros(shape[1]))
        for index, shape in enumerate(pairwise(work.widths))
    ]

    def loss(layers, x, y, key=None):
        for index, (weights, biases) in enumerate(layers[:-1]):
            x = activation(x @ weights + biases)
            if work.dropout and key is not None:
                kept = jax.random.bernoulli(
                    jax.random.fold_in(key, index), 1 - work.dropout, x.shape
                )
                x = jnp.where(kept, x / (1 - work.dropout), 0)
        logits = x @ layers[-1][0] + layers[-1][1]
        if work.output == "softmax":
            losses = optax.softmax_cross_entropy_with_integer_labels(logits, y)
        elif work.output == "linear":
            losses = optax.l2_loss(logits[:, 0], y)
        else:
            wanted = jax.nn.one_hot(y, logits.shape[1])
            losses = optax.l2_loss(jax.nn.sigmoid(logits), wanted).sum(axis=1)
        return losses.mean(), (logits.argmax(axis=1) == y).mean()

    def step(state, x, y):
        layers, moments, key = state
        key, own = jax.random.split(key) if work.dropout else (key, None)
        (value, _), gradient = jax.value_and_grad(loss, has_aux=True)(layers, x, y, own)
        moves, moments = optimizer.update(gradient, moments, layers)
        return (optax.apply_updates(layers, moves), moments, key), value

    @partial(jax.jit, donate_argnums=0)
    def run(state, order, x, y, held_x, held_y):
        if size == count:
            state, values = step(state, x, y)
        else:
            state, values = jax.lax.scan(lambda s, rows: step(s, x[rows], y[rows]), state, order)
        return state, (values.mean(), *loss(state[0], held_x, held_y))

    state, random = (layers, optimizer.init(layers), jax.random.key(0)), np.random.default_rng(0)

    def epoch():
        nonlocal state
        # NumPy shuffles many times faster than JAX does on a processor.
        order = random.permutation(count)[: count // size * size].reshape(-1, size)
        state, figures = run(state, order.astype(np.int32), *data)
        return jax.device_get(figures)

    return epoch


PEERS = {"scikit-learn": scikit_learn, "PyTorch": pytorch, "JAX": jax_scan}


def seconds_of(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def epoch_seconds(peer, work):
    """The median of the epochs after the first. Slow peers get fewer."""
    epoch = PEERS[peer](work)
    epoch()
    times = [seconds_of(epoch)]
    while len(times) < work.epochs - 1 and (peer == "JAX" or sum(times) < 0.7):
        times.append(seconds_of(epoch))
    return median(times)


def pytorch_to_the_end(work):
    """Seconds for a whole one-cycle run, with the data in memory, and its test accuracy."""
    epoch = pytorch(work, one_cycle=True)
    seconds = sum(seconds_of(epoch) for _ in range(work.epochs))
    x, y = (torch.from_numpy(array[60_000:]) for array in load_images(work.data))
    return seconds, (epoch.model(x).argmax(dim=1) == y).float().mean().item()


def peak_flops():
    """The best rate of NumPy's SGEMM on large matrices."""
    matrix = np.ones((1536, 1536), np.float32)
    return 2 * 1536**3 / min(seconds_of(lambda: matrix @ matrix) for _ in range(5))
