"""Rewrites of a recogniser's graph that compute the same function faster on a CPU.

onnxruntime runs convolutions in a blocked memory layout, and leaves it for every PReLU and
for every convolution with narrow groups. Both can be written with operators that stay inside.
What is then left is dense convolutions at the processor's peak, so two more rewrites remove some.
"""

from collections import defaultdict
from contextlib import suppress

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

from curate.vision.opencv import cv2

Weights = NDArray[np.floating]

VERSION = 1  # Raise it after a change here, since rewritten models are cached.
_AVX2, _AVX512 = 11, 13  # OpenCV's numbers for them.
# Channels in one of onnxruntime's blocks.
BLOCK = 8 if cv2.checkHardwareSupport(_AVX2) and not cv2.checkHardwareSupport(_AVX512) else 16


class _Graph:
    """A model's nodes with its weights as arrays."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.weights = {w.name: numpy_helper.to_array(w) for w in model.graph.initializer}
        self.makers = {name: node for node in model.graph.node for name in node.output}
        self.readers: dict[str, list[NodeProto]] = defaultdict(list)
        for node in model.graph.node:
            for name in node.input:
                self.readers[name].append(node)
        for output in model.graph.output:
            self.readers[output.name].append(NodeProto(op_type="Output"))

    def is_own(self, node: NodeProto, kind: str = "Conv") -> bool:
        """Whether it is of this kind, with weights that nothing else reads."""
        return node.op_type == kind and all(
            name in self.weights and len(self.readers[name]) == 1 for name in node.input[1:]
        )

    def is_dense(self, node: NodeProto) -> bool:
        return self.is_own(node) and _groups(node) == 1

    def scale(self, source: str, factors: Weights, target: str, *bias: str) -> NodeProto:
        """Multiply each channel by its factor, as a 1x1 depthwise convolution."""
        self.weights[f"{target}/w"] = factors.reshape(-1, 1, 1, 1)
        inputs = [source, f"{target}/w", *bias]
        return helper.make_node("Conv", inputs, [target], group=len(factors), kernel_shape=[1, 1])


def _groups(conv: NodeProto) -> int:
    return next((int(a.i) for a in conv.attribute if a.name == "group"), 1)


def _set_groups(conv: NodeProto, count: int) -> None:
    next(a for a in conv.attribute if a.name == "group").i = count


def _drop_unread(graph: _Graph, conv: NodeProto) -> None:
    """Training leaves channels whose every weight in `conv` is zero. They need not be computed."""
    chain, width, source = [], 1, conv.input[0]
    while (maker := graph.makers.get(source)) and len(graph.readers[source]) == 1:
        chain.append(maker)
        if graph.is_dense(maker):
            break
        if graph.is_own(maker):
            shape = graph.weights[maker.input[1]].shape
            if shape[0] != _groups(maker) * shape[1]:
                return
            width = np.lcm(width, shape[1])
        elif not graph.is_own(maker, "PRelu"):
            return
        source = maker.input[0]
    else:
        return
    kernel = graph.weights[conv.input[1]]
    use = np.abs(kernel).max(axis=(0, 2, 3)).reshape(-1, width).max(axis=1)
    needed = -(-int((use > 1e-6 * use.max()).sum()) * width // BLOCK) * BLOCK
    kept = np.sort(np.argsort(-use, kind="stable")[: needed // width])
    channels = (kept[:, None] * width + np.arange(width)).ravel()
    graph.weights[conv.input[1]] = kernel[:, channels]
    for node in chain:
        for name in node.input[1:]:
            graph.weights[name] = graph.weights[name][channels]
        if _groups(node) > 1:
            _set_groups(node, len(channels) // graph.weights[node.input[1]].shape[1])


def _rebase(graph: _Graph, first: NodeProto) -> None:
    """A residual stream is only written and read by linear maps, so its basis is free. In the basis
    of one reader's matrix, that reader has nothing left to multiply."""
    writers, readers, stream = [first], list[NodeProto](), first.output[0]
    while True:
        adds = [node for node in graph.readers[stream] if node.op_type == "Add"]
        readers += [node for node in graph.readers[stream] if node.op_type != "Add"]
        if len(adds) != 1:
            break
        branch = next((name for name in adds[0].input if name != stream), "")
        if branch not in graph.makers or len(graph.readers[branch]) != 1:
            return
        writers.append(graph.makers[branch])
        stream = adds[0].output[0]
    if adds or len(writers) < 2 or not all(map(graph.is_dense, writers + readers)):
        return
    choices = []
    for conv in readers:
        kernel = graph.weights[conv.input[1]].astype(float)
        strided = any(a.name in ("strides", "pads") and max(a.ints) > 1 for a in conv.attribute)
        if kernel.shape[1:] == (len(kernel), 1, 1) and not strided:
            with suppress(np.linalg.LinAlgError):
                inverse = np.linalg.inv(matrix := kernel[:, :, 0, 0])
                # How much rounding errors grow.
                choices.append(((abs(inverse) @ abs(matrix)).mean(), conv, matrix, inverse))
    if not choices or min(choice[0] for choice in choices) > 100:
        return
    _, spare, matrix, inverse = min(choices, key=lambda choice: choice[0])
    for name in (name for conv in writers for name in conv.input[1:]):
        graph.weights[name] = np.tensordot(matrix, graph.weights[name], 1)
    for name in (conv.input[1] for conv in readers):
        graph.weights[name] = np.moveaxis(np.tensordot(graph.weights[name], inverse, (1, 0)), -1, 1)
    spare.CopyFrom(
        graph.scale(spare.input[0], np.ones(len(matrix)), *spare.output, *spare.input[2:])
    )
    graph.readers[spare.input[1]].append(spare)


def _unfold_prelu(graph: _Graph, node: NodeProto) -> list[NodeProto]:
    """PReLU(x) is (1-a) * (relu(x) + a/(1-a) * x); the next convolution absorbs the (1-a)."""
    slope = graph.weights.get(node.input[1])
    if slope is None or slope.shape[-2:] != (1, 1) or slope.size % BLOCK:
        return [node]
    x, y, slope = node.input[0], node.output[0], slope.ravel()
    rest = 1 - slope
    if not all(map(graph.is_own, graph.readers[y])) or np.abs(rest).min() < 1e-3:
        return [
            helper.make_node("Relu", [x], [f"{y}/relu"]),
            graph.scale(f"{y}/relu", rest, f"{y}/bent"),
            graph.scale(x, slope, f"{y}/line"),
            helper.make_node("Add", [f"{y}/line", f"{y}/bent"], [y]),
        ]
    for conv in graph.readers[y]:
        kernel, groups = graph.weights[conv.input[1]], _groups(conv)
        factors = np.repeat(rest.reshape(groups, -1), len(kernel) // groups, axis=0)
        graph.weights[conv.input[1]] = kernel * factors[:, :, None, None]
    return [
        helper.make_node("Relu", [x], [f"{y}/relu"]),
        graph.scale(x, slope / rest, f"{y}/line"),
        helper.make_node("Add", [f"{y}/line", f"{y}/relu"], [y]),
    ]


def _unfold_pairs(graph: _Graph, conv: NodeProto) -> list[NodeProto]:
    """Groups of two channels are a depthwise convolution of the input, plus one of the input with
    each pair swapped."""
    kernel, count = graph.weights[conv.input[1]], 2 * _groups(conv)
    if kernel.shape[:2] != (count, 2) or count % BLOCK:
        return [conv]
    x, y, own = conv.input[0], conv.output[0], np.arange(count)
    graph.weights[f"{y}/swap"] = np.eye(BLOCK)[own % BLOCK ^ 1, :, None, None]
    nodes = [helper.make_node("Conv", [x, f"{y}/swap"], [f"{y}/swapped"], group=count // BLOCK)]
    for side, (source, bias) in enumerate([(x, conv.input[2:]), (f"{y}/swapped", list[str]())]):
        graph.weights[f"{y}/w{side}"] = kernel[own, own % 2 ^ side, None]
        nodes.append(helper.make_node("Conv", [source, f"{y}/w{side}", *bias], [f"{y}/{side}"]))
        nodes[-1].attribute.extend(conv.attribute)
        _set_groups(nodes[-1], count)
    return [*nodes, helper.make_node("Add", [f"{y}/0", f"{y}/1"], [y])]


def blocked(original: bytes) -> bytes:
    """The same model, with less to compute and arranged to stay in onnxruntime's blocked layout."""
    model = onnx.load_from_string(original)
    graph = _Graph(model)
    for rewrite in (_drop_unread, _rebase):
        for node in filter(graph.is_dense, model.graph.node):
            rewrite(graph, node)
    nodes: list[NodeProto] = []
    for node in model.graph.node:
        if node.op_type == "PRelu":
            nodes += _unfold_prelu(graph, node)
        else:
            nodes += _unfold_pairs(graph, node) if graph.is_own(node) else [node]
    used = {name for node in nodes for name in node.input}
    inputs = [value for value in model.graph.input if value.name not in graph.weights]
    weights = [
        numpy_helper.from_array(w.astype(np.float32) if w.dtype == float else w, name)
        for name, w in graph.weights.items()
        if name in used
    ]
    model.graph.CopyFrom(helper.make_graph(nodes, "blocked", inputs, model.graph.output, weights))
    return bytes(model.SerializeToString())
