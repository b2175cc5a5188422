"""A SavedModel run through TensorFlow's C API, which shares TF Serving's loader and, like it, has no Python to call."""

import ctypes
import importlib.util
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

STRING = 7
NUMBER_TYPES = {1: np.float32, 3: np.int32, 9: np.int64, 10: np.bool_}
"""These and STRING are values of the C API's TF_DataType."""
STRING_BYTES = 24
"""The size of a TF_TString. A string tensor's data is an array of those."""
RETURN_TYPES = {
    c_void_p: "NewStatus NewGraph NewSessionOptions NewBuffer LoadSessionFromSavedModel GraphOperationByName "
    "AllocateTensor TensorData StringGetDataPointer",
    c_char_p: "Message",
    c_int64: "Dim TensorByteSize StringGetSize",
}
"""The functions, without their `TF_`, that do not return the C `int` that ctypes assumes."""


class _Output(ctypes.Structure):
    """TF_Output: one tensor of a graph."""

    _fields_ = (("operation", c_void_p), ("index", c_int))


class _Buffer(ctypes.Structure):
    """The start of a TF_Buffer."""

    _fields_ = (("data", c_void_p), ("length", c_size_t))


def _libraries(package: str, pattern: str) -> list[ctypes.CDLL]:
    """Load a package's shared libraries without importing the package."""
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    return [ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL) for path in sorted(Path(spec.origin).parent.glob(pattern))]


def load_c_api(text_ops: bool) -> ctypes.CDLL:
    """TensorFlow's C library, with TF Text's SentencePiece ops registered if `text_ops`.

    Neither package publishes where its libraries lie, so both are pinned to a minor version.
    """
    _libraries("tensorflow", "libtensorflow_framework.*2*")
    api = _libraries("tensorflow", "libtensorflow_cc.*2*")[0]
    if text_ops:
        _libraries("tensorflow_text", "python/ops/_sentencepiece_tokenizer.*")
    for return_type, names in RETURN_TYPES.items():
        for name in names.split():
            getattr(api, f"TF_{name}").restype = return_type
    return api


class CSession:
    """A loaded SavedModel. It frees nothing, so it is for short-lived processes, which must not import TensorFlow."""

    def __init__(self, export: Path, text_ops: bool = False) -> None:
        from tensorboard.compat.proto import meta_graph_pb2  # TensorFlow's own copy would import all of TensorFlow

        self._api = load_c_api(text_ops)
        self._status, self._graph = self._new("NewStatus"), self._new("NewGraph")
        options, run_options = self._new("NewSessionOptions"), None
        tags = (c_char_p * 1)(b"serve")
        definition = self._new("NewBuffer")  # receives the MetaGraphDef
        self._session = self._new(
            "LoadSessionFromSavedModel",
            *(options, run_options, bytes(export), tags, len(tags)),
            *(self._graph, definition, self._status),
        )
        self._raise_if_failed()
        buffer = ctypes.cast(definition, ctypes.POINTER(_Buffer)).contents
        self.meta_graph = meta_graph_pb2.MetaGraphDef.FromString(ctypes.string_at(buffer.data, buffer.length))

    def run(self, signature_name: str, strings: Sequence[bytes]) -> dict[str, np.ndarray]:
        """Call a signature whose one input is a vector of strings, and return its outputs by name."""
        signature = self.meta_graph.signature_def[signature_name]
        (input_info,) = signature.inputs.values()
        names = list(signature.outputs)
        outputs = (_Output * len(names))(*(self._output(signature.outputs[name].name) for name in names))
        results = (c_void_p * len(names))()

        feeds = (byref(self._output(input_info.name)), byref(self._string_tensor(strings)), 1)
        fetches = (outputs, results, len(names))
        no_targets, run_options, run_metadata = (None, 0), None, None
        self._api.TF_SessionRun(self._session, run_options, *feeds, *fetches, *no_targets, run_metadata, self._status)
        self._raise_if_failed()
        return {name: self._array(c_void_p(result)) for name, result in zip(names, results, strict=True)}

    def _string_tensor(self, strings: Sequence[bytes]) -> c_void_p:
        count = len(strings)
        shape, rank = byref(c_int64(count)), 1
        tensor = self._new("AllocateTensor", STRING, shape, rank, c_size_t(count * STRING_BYTES))
        for slot, string in zip(self._string_slots(tensor, count), strings, strict=True):
            self._api.TF_StringInit(slot)
            self._api.TF_StringCopy(slot, string, c_size_t(len(string)))
        return tensor

    def _new(self, function: str, *arguments: Any) -> c_void_p:
        """Call a function of the C API that returns a pointer."""
        return c_void_p(getattr(self._api, f"TF_{function}")(*arguments))

    def _raise_if_failed(self) -> None:
        if self._api.TF_GetCode(self._status):
            raise RuntimeError(self._api.TF_Message(self._status).decode(errors="replace"))

    def _output(self, tensor_name: str) -> _Output:
        """The graph's tensor with a name such as `text:0`."""
        operation, index = tensor_name.split(":")
        return _Output(self._new("GraphOperationByName", self._graph, operation.encode()), int(index))

    def _string_slots(self, tensor: c_void_p, count: int) -> list[c_void_p]:
        """The address of each string in a string tensor."""
        return [c_void_p(self._api.TF_TensorData(tensor) + index * STRING_BYTES) for index in range(count)]

    def _array(self, tensor: c_void_p) -> np.ndarray:
        """Copy a tensor into NumPy."""
        api = self._api
        shape = [api.TF_Dim(tensor, axis) for axis in range(api.TF_NumDims(tensor))]
        if api.TF_TensorType(tensor) == STRING:
            slots = self._string_slots(tensor, int(np.prod(shape)))
            strings = [ctypes.string_at(api.TF_StringGetDataPointer(s), api.TF_StringGetSize(s)) for s in slots]
            return np.array(strings, object).reshape(shape)
        data = ctypes.string_at(api.TF_TensorData(tensor), api.TF_TensorByteSize(tensor))
        return np.frombuffer(data, NUMBER_TYPES[api.TF_TensorType(tensor)]).reshape(shape)
