"""Training: forward, loss, backward, update. Start reading here.

Both classic recipes are this loop. In `online-relu` a batch is one row, so `update` follows every
row, at a rate that `plan_step` lowers. In `full-batch-sigmoid` a batch is all rows, so `add_up`
sums their gradient, and descends once an epoch.

The code is compiled. Its matrices are views of memory that is set aside beforehand, and take
NumPy's notation. `net` is some rows on their way through the layers. Each layer turns x into y,
and `dx`, `dy` and `dw` are the derivatives of the loss by x, y and w.
"""

from epochal.engine.kernels.arrays import Matrix, Numbers, Vector, in_place
from epochal.engine.kernels.compiler import entry, inline, kernel
from epochal.engine.kernels.crew import Room, Seat, take_turn
from epochal.engine.kernels.passes import Block, Layer, Pass
from epochal.engine.kernels.randomness import epoch_key
from epochal.engine.kernels.stored import Picked
from epochal.engine.layers import activation, convolution, dense, flattening, normalisation, outputs
from epochal.engine.layers.activation import Dropout
from epochal.engine.layers.outputs import Objective
from epochal.engine.optimizers import SGD, Step, adam, momentum, plan_step, without_decay
from epochal.engine.state import Lesson, Member, State, member_of


@entry
def train(lesson: Lesson, state: State, room: Room, position: int, until: int, seat: Seat) -> int:
    """Go through the epoch's rows from `position` to at least `until`; return the row reached."""
    optimizer, labels, member = lesson.optimizer, lesson.labels, member_of(state, lesson.member)
    key = epoch_key(lesson.seed, lesson.member, lesson.epoch)
    earlier_steps = lesson.epoch * -(-len(room.order) // room.batch)
    while position < until:
        turn = take_turn(room, seat, position)  # A batch, or as much of it as fits in the cache.
        step = plan_step(optimizer, earlier_steps + turn.batch)
        scale = (-step.rate if optimizer.plain else 1.0) / turn.batch_size
        net = turn.my_rows(lesson.layers, member.parameters, lesson.data)
        targets, weights = net.rows.pick(labels.targets), net.rows.pick(labels.weights)

        forward(net, Dropout(lesson.dropout, key, turn.position))
        loss(net, labels.objective, targets, weights, scale, turn.losses)
        backward(net)
        if room.chunk == room.batch:
            update(turn.all_rows(net, lesson.data), member, step, turn.gradient)
        else:
            keep_gradient(net, turn.gradient)
            add_up(turn.all_rows(net, lesson.data), member, step, turn.gradients, turn.ends_batch)
        position = turn.end(state.loss)
    return position


@kernel
def forward(net: Pass, dropout: Dropout) -> None:
    for index in range(len(net)):
        layer = net[index]
        if layer.kind == dense.KIND:
            dense.forward(layer)  # y = x @ w + b
        elif layer.kind == activation.KIND:
            activation.forward(layer, dropout)  # y = f(x)
        elif layer.kind == outputs.KIND:
            outputs.forward(layer)  # softmax(x), sigmoid(x) or x
        elif layer.kind == convolution.KIND:
            convolution.forward(layer)  # y = pool(patches(x) @ w) + b
        elif layer.kind == normalisation.KIND:
            normalisation.forward(layer)  # y = (x - mean) / deviation * (1 + w) + b
        else:
            flattening.forward(layer)


@kernel
def loss(
    net: Pass, objective: Objective, targets: Picked, weights: Picked, scale: float, losses: Vector
) -> None:
    """Note each row's weighted loss. Its derivative, times `scale`, starts the backward pass."""
    last = net[len(net) - 1]
    for row in range(len(last.y)):
        weight = weights[row]
        losses[row] = weight * outputs.loss(last, row, objective, targets[row], scale * weight)


@inline
def backward(net: Pass) -> None:
    for index in range(len(net) - 2, 0, -1):
        layer = net[index]
        if layer.kind == dense.KIND:
            dense.backward(layer)  # dx = dy @ w.T
        elif layer.kind == activation.KIND:
            activation.backward(layer)  # dx = dy * f'(x)
        elif layer.kind == convolution.KIND:
            convolution.backward(layer)
        elif layer.kind == normalisation.KIND:
            normalisation.backward(layer)
        else:
            flattening.backward(layer)


@inline
def gradient(layer: Layer, block: Block, dw: Vector, db: Vector, add: bool) -> None:
    shaped = layer.as_weights(dw, block)
    if layer.kind == dense.KIND:
        dense.gradient(layer, block.rows, shaped, db, add)  # dw = x.T @ dy
    elif layer.kind == convolution.KIND:
        convolution.gradient(layer, shaped, db, add)  # dw = patches(x).T @ dz
    else:
        normalisation.gradient(layer, shaped, db, add)


@inline
def my_blocks(layer: Layer, index: int) -> range:
    return layer.blocks() if layer.kind == dense.KIND else layer.whole(index)


@kernel
def update(net: Pass, member: Member, step: Step, spare: Vector) -> None:
    """Each block of the gradient is used as soon as it is found, while it is in the cache."""
    for index in range(len(net)):
        layer = net[index]
        blocks = my_blocks(layer, index)
        for first in blocks:
            block = layer.block(blocks, first)
            if step.optimizer.plain:  # dy already holds -rate, so this is w -= rate * gradient.
                w, b = member.parameters[block.weights], member.parameters[block.biases]
                gradient(layer, block, w, b, True)
            else:
                dw, db = spare[block.reused], spare[block.biases]
                gradient(layer, block, dw, db, False)
                descend(member, block.weights, dw, step)
                descend(member, block.biases, db, without_decay(step))


@kernel
def descend(member: Member, part: slice, gradient: Vector, step: Step) -> None:
    w, velocity, variance, average, _ = member
    _descend(w[part], gradient, velocity[part], variance[part], average[part], step)


@in_place
def _descend(
    w: Numbers,
    gradient: Numbers,
    velocity: Numbers,
    variance: Numbers,
    average: Numbers,
    step: Step,
) -> None:
    """Every optimiser is the same step, after its own changes to the gradient."""
    gradient = gradient + step.penalty * w
    if step.optimizer.kind != SGD:
        gradient = adam(gradient, velocity, variance, step)
    elif step.optimizer.momentum:
        gradient = momentum(gradient, velocity, step)
    w *= step.shrink
    w -= step.rate * gradient
    if step.optimizer.averaging:
        average += step.average_share * (w - average)


# A large batch goes through in chunks, and its gradient is the sum of theirs.


@kernel
def keep_gradient(net: Pass, kept: Vector) -> None:
    for index in range(len(net)):
        layer = net[index]
        blocks = my_blocks(layer, index)
        for first in blocks:
            block = layer.block(blocks, first)
            gradient(layer, block, kept[block.weights], kept[block.biases], False)


@kernel
def add_up(net: Pass, member: Member, step: Step, gradients: Matrix, complete: bool) -> None:
    for index in range(len(net)):
        layer = net[index]
        blocks = my_blocks(layer, index)
        for first in blocks:
            block = layer.block(blocks, first)
            for part, its_step in (block.weights, step), (block.biases, without_decay(step)):
                total = member.gradient[part]
                for chunk in range(len(gradients)):
                    total += gradients[chunk][part]
                if complete:
                    descend(member, part, total, its_step)
                    total[:] = 0
