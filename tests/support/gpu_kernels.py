"""Checks a graph against the GPU kernels that TensorFlow registers, which it does with or without a GPU."""

import functools

import pytest
import tensorflow as tf
from tensorflow.python.framework import kernels, op_def_registry

needs_cuda_build = pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="only a CUDA build has GPU kernels")


def nodes_of(graph):
    """Those of a graph, and of all the functions that it calls."""
    definition = graph.as_graph_def()
    return [*definition.node, *(node for function in definition.library.function for node in function.node_def)]


def without_gpu_kernel(nodes):
    """The ops, with their types, that TensorFlow could not place on a GPU."""
    return {_describe(node) for node in nodes if not any(_suits(kernel, node) for kernel in _gpu_kernels(node.op))}


@functools.cache
def _gpu_kernels(op):
    registered = kernels.get_registered_kernels_for_op(op).kernel
    return [kernel for kernel in registered if kernel.device_type in ("GPU", "DEFAULT") and not kernel.label]


def _suits(kernel, node):
    return all(set(_types(node, rule.name)) <= set(rule.allowed_values.list.type) for rule in kernel.constraint)


def _types(node, name):
    defaults = {attribute.name: attribute.default_value for attribute in op_def_registry.get(node.op).attr}
    value = node.attr[name] if name in node.attr else defaults[name]
    return [value.type] if value.type else value.list.type


def _describe(node):
    types = sorted(f"{name}={tf.as_dtype(value.type).name}" for name, value in node.attr.items() if value.type)
    return f"{node.op}({', '.join(types)})"
