"""A checkpoint's weights, read from safetensors and put under the names and shapes that `Transformer` takes."""

import re
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from ...config.errors import InputError
from .architecture import Architecture

FILES = "model*.safetensors"

Weights = dict[str, np.ndarray]
TOKENS = "tokens"
"""The name of the table of token vectors. In a multilingual encoder it is most of the weights."""

OTHER_SPELLINGS = {
    r"^(bert|distilbert|roberta)\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"^transformer\.": "encoder.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    r"ffn\.lin1": "intermediate.dense",
    r"ffn\.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}
"""Turns the names in DistilBERT, in old checkpoints and in those with a task's head into plain BERT's."""

LAYER_PARTS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}
"""Our name for each part of a layer, and BERT's."""


def read_weights(checkpoint: Path, architecture: Architecture) -> Weights:
    """The encoder's own weights in float32, without any head. A kernel is [inputs, outputs]."""
    files = sorted(checkpoint.glob(FILES))
    if not files:
        raise InputError(
            "it has no model.safetensors. Other formats can run code when they load, so textmill reads none of them. "
            "Load it with transformers, and save it again with `save_pretrained`"
        )
    import ml_dtypes  # noqa: F401  it teaches NumPy bfloat16, in which some are saved, and is slow to import

    stored = {_plain_name(name): values for file in files for name, values in load_file(file).items()}

    def take(name: str) -> np.ndarray:
        if name not in stored:
            raise InputError(f"its weights lack {name}, so they do not belong to its config.json")
        return stored.pop(name).astype(np.float32, copy=False)

    positions = take("embeddings.position_embeddings.weight")[architecture.first_position :]
    if "embeddings.token_type_embeddings.weight" in stored:  # every token is of the first type
        positions = positions + take("embeddings.token_type_embeddings.weight")[0]
    weights = {TOKENS: take("embeddings.word_embeddings.weight"), "positions": positions}
    parts = {"input_norm": "embeddings.LayerNorm"}
    for layer in range(architecture.layers):
        parts |= {f"{layer}.{ours}": f"encoder.layer.{layer}.{theirs}" for ours, theirs in LAYER_PARTS.items()}
    for ours, theirs in parts.items():
        weights[f"{ours}.kernel"] = np.ascontiguousarray(take(f"{theirs}.weight").T)
        weights[f"{ours}.bias"] = take(f"{theirs}.bias")
    if weights["0.expand.kernel"].shape != (architecture.width, architecture.inner_width):
        raise InputError("its weights have other sizes than its config.json gives")
    return weights


def _plain_name(name: str) -> str:
    for pattern, replacement in OTHER_SPELLINGS.items():
        name = re.sub(pattern, replacement, name)
    return name
