"""Rows seen as pictures, with channels last, and max pooling."""

from epochal.engine.kernels.arrays import Matrix, Vector
from epochal.engine.kernels.compiler import inline, kernel
from epochal.engine.kernels.lanes import LANES, Pointer, at_least, load, store, where
from epochal.engine.kernels.machine import address, zeros
from epochal.engine.kernels.products import Grid
from epochal.engine.kernels.structs import struct


@struct
class Pictures:
    start: Pointer
    step: int
    """From one picture to the next."""
    count: int
    height: int
    width: int
    channels: int
    stride: int
    """From one pixel to the next: `channels`, padded everywhere but in the network's inputs."""

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, picture: int) -> Matrix:
        """A row for each pixel, and a column for each channel."""
        grid = Grid(self.pixel(picture, 0, 0), self.stride, 1)
        return Matrix(grid, self.height * self.width, self.channels)

    def pixel(self, picture: int, y: int, x: int) -> Pointer:
        return address(self.start, picture * self.step + (y * self.width + x) * self.stride)

    def some(self, first: int, most: int) -> "Pictures":
        shape = self.height, self.width, self.channels, self.stride
        return Pictures(self.pixel(first, 0, 0), self.step, min(most, self.count - first), *shape)


@inline
def as_pictures(rows: Matrix, height: int, width: int, channels: int) -> Pictures:
    stride = rows.columns // (height * width)
    return Pictures(rows.grid.start, rows.grid.down, rows.rows, height, width, channels, stride)


@kernel
def pool(y: Pictures, winners: Pictures, z: Pictures, size: int, biases: Vector) -> None:
    """y = biases + the largest of each square of z. `winners` gets its place, the first of ties."""
    for picture in range(len(z)):
        for row in range(y.height):
            line, out = z.pixel(picture, row * size, 0), y.pixel(picture, row, 0)
            places = winners.pixel(picture, row, 0)
            if size == 2:  # As a constant, so that the usual case is unrolled.
                _pool_row(out, places, line, 2, y.width, z, biases)
            else:
                _pool_row(out, places, line, size, y.width, z, biases)


@inline
def _pool_row(
    out: Pointer, places: Pointer, line: Pointer, size: int, count: int, z: Pictures, b: Vector
) -> None:
    for column in range(count):
        for j in range(0, z.stride, LANES):
            first = address(line, column * size * z.stride + j)
            best, winner = load(first, LANES), load(zeros(), LANES)
            for place in range(1, size * size):
                other = load(address(first, _offset(z, size, place)), LANES)
                best, winner = at_least(best, other), where(other > best, place, winner)
            store(address(out, column * z.stride + j), best + b.piece(0, j))
            store(address(places, column * z.stride + j), winner)


@kernel
def unpool(dz: Pictures, winners: Pictures, dy: Pictures, size: int) -> None:
    """Each winner gets its square's delta, and the rest get 0. Pixels in no square are left."""
    for picture in range(len(dz)):
        for row in range(dy.height):
            line, deltas = dz.pixel(picture, row * size, 0), dy.pixel(picture, row, 0)
            places = winners.pixel(picture, row, 0)
            if size == 2:
                _unpool_row(line, places, deltas, 2, dy.width, dz)
            else:
                _unpool_row(line, places, deltas, size, dy.width, dz)


@inline
def _unpool_row(
    line: Pointer, places: Pointer, deltas: Pointer, size: int, count: int, dz: Pictures
) -> None:
    for column in range(count):
        for j in range(0, dz.stride, LANES):
            first, at = address(line, column * size * dz.stride + j), column * dz.stride + j
            delta, winner = load(address(deltas, at), LANES), load(address(places, at), LANES)
            for place in range(size * size):
                share = where(winner - place, 0, delta)
                store(address(first, _offset(dz, size, place)), share)


@inline
def _offset(z: Pictures, size: int, place: int) -> int:
    return (place // size * z.width + place % size) * z.stride
