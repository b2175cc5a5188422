"""Rewrites a SavedModel's graph to compute the same in about a third of the bytes.

Most of a graph is long names, repeated constants and notes for debugging. Those names also count up within a process,
so without them the same model always has the same size.
"""

import itertools
import string
from collections.abc import Container, Iterator
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from ....formats.records.digests import GRAPH

SHAPES = "_output_shapes"
UNNEEDED = ("_class", "_user_specified_name", "_collective_manager_ids")
"""Hints on placement that only name other nodes, and notes for debugging."""
WHOLE_NUMBERS = {tf.int32.as_datatype_enum: "int_val", tf.int64.as_datatype_enum: "int64_val"}


def compact_graph(export: Path) -> None:
    saved = SavedModel.FromString((export / GRAPH).read_bytes())
    (meta_graph,) = saved.meta_graphs
    graph, ops = meta_graph.graph_def, meta_graph.meta_info_def.stripped_op_list.op
    makers_of_resources = {op.name for op in ops if any(attribute.name == "shared_name" for attribute in op.attr)}
    for node in graph.node:
        _shorten_constant(node)
    for function in graph.library.function:
        _drop_notes(function)
        _shorten_names(function, makers_of_resources)
    _merge_functions(meta_graph)
    (export / GRAPH).write_bytes(saved.SerializeToString(deterministic=True))
    (export / "fingerprint.pb").unlink(missing_ok=True)  # it is optional, and was of the graph as it used to be


def _shorten_constant(node: NodeDef) -> None:
    """Store integers with only the bytes that each needs, if that is shorter."""
    if node.op != "Const" or not (tensor := node.attr["value"].tensor).tensor_content:
        return
    if field := WHOLE_NUMBERS.get(tensor.dtype):
        other = type(tensor)(dtype=tensor.dtype, tensor_shape=tensor.tensor_shape)
        getattr(other, field).extend(tf.make_ndarray(tensor).ravel().tolist())
        if other.ByteSize() < tensor.ByteSize():
            tensor.CopyFrom(other)


def _drop_notes(function: FunctionDef) -> None:
    """A loader works out the shapes again, but not through a call, so those and the results keep theirs."""
    results = {tensor.partition(":")[0] for tensor in function.ret.values()}
    for node in function.node_def:
        node.ClearField("experimental_debug_info")
        _shorten_constant(node)
        if node.name not in results and not any(_called(node)):
            node.attr.pop(SHAPES, None)
    for holder, name in itertools.product((*function.node_def, *function.arg_attr.values()), UNNEEDED):
        holder.attr.pop(name, None)


def _shorten_names(function: FunctionDef, makers_of_resources: Container[str]) -> None:
    """Rename a function's arguments and nodes, and merge its equal constants. A resource may go by its node's name."""
    names = {node.name: node.name for node in function.node_def if node.op in makers_of_resources}
    short_names = (name for name in _short_names() if name not in names)
    for argument in function.signature.input_arg:
        names[argument.name] = next(short_names)
        argument.name = names[argument.name]
    constants: dict[bytes, str] = {}
    nodes = []
    for node in function.node_def:
        old_name, node.name = node.name, ""
        is_constant = node.op == "Const" and not node.input
        content = node.SerializeToString(deterministic=True) if is_constant else b""
        if content in constants:
            names[old_name] = constants[content]
            continue
        node.name = names[old_name] = names.get(old_name) or next(short_names)
        nodes.append(node)
        if is_constant:
            constants[content] = node.name

    def renamed(tensor: str) -> str:
        """A tensor is written `node:output:index`, and a node that must only run first `^node`."""
        name, colon, output = tensor.removeprefix("^").partition(":")
        return "^" * tensor.startswith("^") + names[name] + colon + output

    for node in nodes:
        node.input[:] = map(renamed, list(node.input))
    del function.node_def[:]
    function.node_def.extend(nodes)
    function.ret.update({result: renamed(tensor) for result, tensor in function.ret.items()})
    must_run = [names[function.control_ret[name]] for name in function.signature.control_output]
    function.signature.control_output[:] = must_run
    function.control_ret.clear()
    function.control_ret.update({name: name for name in must_run})


def _merge_functions(meta_graph: MetaGraphDef) -> None:
    """Rename the functions, and keep one of each set of equal ones, unless Python's loader tells them apart."""
    library, objects = meta_graph.graph_def.library, meta_graph.object_graph_def
    functions = {function.signature.name: function for function in library.function}
    distinct: dict[tuple[bytes, str], FunctionDef] = {}
    names: dict[str, str] = {}

    def rename_calls(node: NodeDef) -> None:
        if node.op in functions:
            node.op = new_name(node.op)
        for called in _called(node):
            called.name = new_name(called.name)

    def new_name(name: str) -> str:
        if name not in names:
            function = functions[name]
            for node in function.node_def:
                rename_calls(node)
            function.signature.name = ""
            key = function.SerializeToString(deterministic=True), name if name in objects.concrete_functions else ""
            function.signature.name = f"f{len(distinct):03}"
            names[name] = distinct.setdefault(key, function).signature.name
        return names[name]

    for node in meta_graph.graph_def.node:
        rename_calls(node)
    renamed = {new_name(name): saved for name, saved in sorted(objects.concrete_functions.items())}
    for saved_object in objects.nodes:
        kind = saved_object.WhichOneof("kind")
        if kind == "function":
            saved_object.function.concrete_functions[:] = map(new_name, list(saved_object.function.concrete_functions))
        elif kind == "bare_concrete_function":
            bare = saved_object.bare_concrete_function
            bare.concrete_function_name = new_name(bare.concrete_function_name)
    objects.concrete_functions.clear()
    for name, saved in renamed.items():
        objects.concrete_functions[name].CopyFrom(saved)
    del library.function[:]
    library.function.extend(distinct.values())


def _called(node: NodeDef) -> Iterator[tf.compat.v1.NameAttrList]:
    """The attributes by which a node names the functions that it calls."""
    for _, value in sorted(node.attr.items()):
        if value.HasField("func"):
            yield value.func
        yield from value.list.func


def _short_names() -> Iterator[str]:
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_lowercase, repeat=length))
