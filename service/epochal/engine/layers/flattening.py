"""Drops the padding between a picture's pixels, for the dense layer that follows."""

from epochal.engine.kernels.compiler import inline
from epochal.engine.kernels.lanes import padded
from epochal.engine.kernels.memory import Shape
from epochal.engine.kernels.passes import Layer

KIND = 5


def shape(pixels: int, channels: int) -> Shape:
    return Shape(KIND, pixels * channels, settings=(pixels, channels))


@inline
def forward(layer: Layer) -> None:
    pixels, channels = layer.settings[0], layer.settings[1]
    for row in range(len(layer.y)):
        x, y = layer.x.full[row], layer.y[row]
        for pixel in range(pixels):
            for j in range(channels):
                y[pixel * channels + j] = x[pixel * padded(channels) + j]


@inline
def backward(layer: Layer) -> None:
    pixels, channels = layer.settings[0], layer.settings[1]
    for row in range(len(layer.y)):
        dx, dy = layer.dx[row], layer.dy[row]
        for pixel in range(pixels):
            for j in range(channels):
                dx[pixel * padded(channels) + j] = dy[pixel * channels + j]
