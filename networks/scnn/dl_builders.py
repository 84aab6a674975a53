"""Quick TensorFlow forms of the pool and the bias, which as convolutions would be slow to train."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from foveal.networks.scnn.unfolded import AveragePool, ChannelBias
from nengo.builder import Operator
from nengo.builder.transforms import ConvInc
from nengo_dl.builder import Builder, OpBuilder
from nengo_dl.transform_builders import ConvSet


class Shortcut(Operator):
    """A convolution whose result `compute` gets more cheaply, from the kernel and the input."""

    def __init__(self, original: ConvInc, compute: Callable[[Any, Any], Any]) -> None:
        super().__init__()
        self.sets, self.incs = original.sets, original.incs
        self.reads, self.updates = original.reads, original.updates
        self.original, self.compute = original, compute


@Builder.register(Shortcut)
class ShortcutBuilder(OpBuilder):
    def build_step(self, signals: Any) -> None:
        (shortcut,) = self.ops
        op = shortcut.original
        source = signals.gather(signals[op.X].reshape(op.conv.input_shape.shape))
        result = shortcut.compute(signals.gather(signals[op.W]), source)
        signals.scatter(signals[op.Y], result, mode="inc" if op.incs else "update")


def shortcuts(perturb: Callable[[Any], Any]) -> Callable[[list[Any]], list[Any]]:
    """A NengoDL simplification that puts the shortcuts in. `perturb` acts on each pool's output."""

    def pool(_: Any, source: Any) -> Any:
        return perturb(tf.nn.avg_pool2d(source, 2, 2, "VALID"))

    def bias(kernel: Any, ones: Any) -> Any:
        return tf.broadcast_to(kernel, (*ones.shape[:3], kernel.shape[-1]))

    known = {AveragePool: pool, ChannelBias: bias}

    def simplify(operators: list[Any]) -> list[Any]:
        return [
            Shortcut(op, known[type(op.conv)])
            if type(op) in (ConvInc, ConvSet) and type(op.conv) in known
            else op
            for op in operators
        ]

    return simplify
