"""Convolutional networks in PyTorch and JAX, in float32 with channels last.

Both normalise by batch, as their users do. Each gives a function that trains one epoch.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import torch
from torch import nn

RATE, DECAY = 0.005, 0.05


def _sizes(net, shape):
    """The channels into each stage, and the widths of the dense layers."""
    height, width, _ = shape
    for stage in net.stages:
        height, width = height // stage["pool"], width // stage["pool"]
    *channels, last = shape[2], *(stage["filters"] for stage in net.stages)
    return channels, (height * width * last, *net.hidden, 10)


def _floats(pictures):
    return np.divide(pictures, 255, dtype=np.float32).reshape(*pictures.shape[:3], -1)


def pytorch_epochs(net, pictures, labels, epochs, shift=0, flip=False):
    x, y = torch.from_numpy(_floats(pictures)), torch.from_numpy(labels)
    channels, widths = _sizes(net, x.shape[1:])
    activation = {"relu": partial(nn.ReLU, inplace=True), "tanh": nn.Tanh}[net.activation]
    torch.manual_seed(0)
    layers = []
    for inputs, stage in zip(channels, net.stages, strict=True):
        filters, kernel, pool, norm = stage.values()
        layers.append(nn.Conv2d(inputs, filters, kernel, padding="same", bias=not norm))
        layers += [nn.MaxPool2d(pool)] * (pool > 1) + [nn.BatchNorm2d(filters)] * norm
        layers.append(activation())
    layers.append(nn.Flatten())
    for index, width in enumerate(widths[1:]):
        layers += [activation()] * (index > 0) + [nn.Linear(widths[index], width)]
    model = nn.Sequential(*layers).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), RATE, weight_decay=DECAY, fused=True)
    cycle = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, epochs * -(-len(x) // net.batch))

    def distorted(batch):
        """One draw a batch, which costs next to nothing."""
        if shift:
            batch = batch.roll(torch.randint(-shift, shift + 1, (2,)).tolist(), (1, 2))
        return batch.flip(2) if flip and torch.rand(()) < 0.5 else batch

    def epoch():
        for rows in torch.randperm(len(x)).split(net.batch):
            optimizer.zero_grad()
            logits = model(distorted(x[rows]).permute(0, 3, 1, 2))
            nn.functional.cross_entropy(logits, y[rows]).backward()
            optimizer.step()
            cycle.step()

    @torch.no_grad()
    def accuracy(pictures, labels):
        model.eval()
        parts = torch.from_numpy(_floats(pictures)).permute(0, 3, 1, 2).split(net.batch)
        return (torch.cat([*map(model, parts)]).argmax(dim=1).numpy() == labels).mean()

    epoch.accuracy = accuracy
    return epoch


def jax_epochs(net, pictures, labels):
    """A step is one compiled call. It keeps no running statistics, so it does a little less."""
    x, activation = _floats(pictures), getattr(jax.nn, net.activation)
    channels, widths = _sizes(net, x.shape[1:])
    draw = partial(jax.nn.initializers.he_normal(), jax.random.key(0))
    stages = [
        (draw((size, size, inputs, filters)), jnp.ones(filters), jnp.zeros(filters))
        for inputs, (filters, size, _, _) in zip(
            channels, map(dict.values, net.stages), strict=True
        )
    ]
    dense = [(draw((widths[i], width)), jnp.zeros(width)) for i, width in enumerate(widths[1:])]

    def loss(parameters, x, y):
        for stage, (kernel, gain, bias) in zip(net.stages, parameters[0], strict=True):
            order = "NHWC", "HWIO", "NHWC"
            x = jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=order)
            if (pool := stage["pool"]) > 1:  # Its gradient is faster than that of reduce_window.
                count, height, width = len(x), x.shape[1] // pool, x.shape[2] // pool
                x = x[:, : height * pool, : width * pool]
                x = x.reshape(count, height, pool, width, pool, -1).max(axis=(2, 4))
            if stage["norm"]:
                x = jax.nn.standardize(x, axis=(0, 1, 2)) * gain
            x = activation(x + bias)
        x = x.reshape(len(x), -1)
        for index, (weights, biases) in enumerate(parameters[1]):
            x = (activation(x) if index else x) @ weights + biases
        return optax.softmax_cross_entropy_with_integer_labels(x, y).mean()

    optimizer = optax.adamw(0.001, weight_decay=DECAY)

    @partial(jax.jit, donate_argnums=0)
    def step(state, x, y):
        parameters, moments = state
        moves, moments = optimizer.update(jax.grad(loss)(parameters, x, y), moments, parameters)
        return optax.apply_updates(parameters, moves), moments

    state, random = ((stages, dense), optimizer.init((stages, dense))), np.random.default_rng(0)

    def epoch():
        nonlocal state
        for rows in random.permutation(len(x))[: len(x) // net.batch * net.batch].reshape(
            -1, net.batch
        ):
            state = step(state, x[rows], labels[rows])
        jax.block_until_ready(state)

    return epoch
