"""A SavedModel run through TensorFlow's C API, which shares TF Serving's loader and, like it, has no Python to call."""

import ctypes
import importlib.util
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

STRING, STRING_BYTES = 7, 24
NUMBER_TYPES = {1: np.float32, 3: np.int32, 9: np.int64, 10: np.bool_}
RETURN_TYPES = {
    c_void_p: "NewStatus NewGraph NewSessionOptions NewBuffer LoadSessionFromSavedModel GraphOperationByName "
    "AllocateTensor TensorData StringGetDataPointer",
    c_char_p: "Message",
    c_int64: "Dim TensorByteSize StringGetSize",
}


class _Output(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


class _Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("length", c_size_t))


def _libraries(package: str, pattern: str) -> list[ctypes.CDLL]:
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    return [ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL) for path in sorted(Path(spec.origin).parent.glob(pattern))]


class CSession:
    """For short-lived processes that have not imported TensorFlow: it frees nothing."""

    def __init__(self, export: Path, text_ops: bool = False) -> None:
        from tensorboard.compat.proto import meta_graph_pb2  # TensorFlow's own copy would import all of TensorFlow

        _libraries("tensorflow", "libtensorflow_framework.*2*")
        self._api = _libraries("tensorflow", "libtensorflow_cc.*2*")[0]
        if text_ops:
            _libraries("tensorflow_text", "python/ops/_sentencepiece_tokenizer.*")
        for return_type, names in RETURN_TYPES.items():
            for name in names.split():
                getattr(self._api, f"TF_{name}").restype = return_type
        self._status, self._graph, definition = self._new("NewStatus"), self._new("NewGraph"), self._new("NewBuffer")
        options, tags = self._new("NewSessionOptions"), (c_char_p * 1)(b"serve")
        self._session = self._new(
            "LoadSessionFromSavedModel", options, None, bytes(export), tags, 1, self._graph, definition, self._status
        )
        self._check()
        buffer = ctypes.cast(definition, ctypes.POINTER(_Buffer)).contents
        self.meta_graph = meta_graph_pb2.MetaGraphDef.FromString(ctypes.string_at(buffer.data, buffer.length))

    def run(self, signature_name: str, strings: Sequence[bytes]) -> dict[str, np.ndarray]:
        """Call a signature whose one input is a vector of strings."""
        signature = self.meta_graph.signature_def[signature_name]
        (source,), names = signature.inputs.values(), list(signature.outputs)
        count = len(strings)
        tensor = self._new("AllocateTensor", STRING, byref(c_int64(count)), 1, c_size_t(count * STRING_BYTES))
        for slot, string in zip(self._slots(tensor, count), strings, strict=True):
            self._api.TF_StringInit(slot)
            self._api.TF_StringCopy(slot, string, c_size_t(len(string)))
        wanted = (_Output * len(names))(*(self._output(signature.outputs[name].name) for name in names))
        results = (c_void_p * len(names))()
        feed = (byref(self._output(source.name)), byref(tensor), 1)
        self._api.TF_SessionRun(self._session, None, *feed, wanted, results, len(names), None, 0, None, self._status)
        self._check()
        return {name: self._array(c_void_p(result)) for name, result in zip(names, results, strict=True)}

    def _new(self, function: str, *arguments: Any) -> c_void_p:
        return c_void_p(getattr(self._api, f"TF_{function}")(*arguments))

    def _check(self) -> None:
        if self._api.TF_GetCode(self._status):
            raise RuntimeError(self._api.TF_Message(self._status).decode(errors="replace"))

    def _output(self, tensor_name: str) -> _Output:
        operation, index = tensor_name.split(":")
        return _Output(self._new("GraphOperationByName", self._graph, operation.encode()), int(index))

    def _slots(self, tensor: c_void_p, count: int) -> list[c_void_p]:
        return [c_void_p(self._api.TF_TensorData(tensor) + place * STRING_BYTES) for place in range(count)]

    def _array(self, tensor: c_void_p) -> np.ndarray:
        api = self._api
        shape = [api.TF_Dim(tensor, axis) for axis in range(api.TF_NumDims(tensor))]
        if api.TF_TensorType(tensor) == STRING:
            slots = self._slots(tensor, int(np.prod(shape)))
            strings = [ctypes.string_at(api.TF_StringGetDataPointer(s), api.TF_StringGetSize(s)) for s in slots]
            return np.array(strings, object).reshape(shape)
        data = ctypes.string_at(api.TF_TensorData(tensor), api.TF_TensorByteSize(tensor))
        return np.frombuffer(data, NUMBER_TYPES[api.TF_TensorType(tensor)]).reshape(shape)
