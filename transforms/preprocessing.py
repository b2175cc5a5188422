"""The preprocessing functions. The graph that they trace runs over the training data and again inside the export."""

import base64
from typing import Any

import tensorflow as tf
import tensorflow_transform as tft

from . import chars, ngrams
from .plan import Plan
from .vocabulary import learn_ids, unknown_ids
from .words import split_tidy_text, split_words, tidy_text

Features = dict[str, tf.Tensor | tf.RaggedTensor]


def for_corpus(inputs: Features, custom_config: dict[str, Any]) -> Features:
    """Ids from 0 up, of every word that is common enough. Nothing is cut or padded."""
    words = split_words(tf.reshape(inputs["text"], [-1]), custom_config["lowercase"])
    ids = learn_ids(words.values, "word", custom_config["min_count"])
    known = ids > 0
    splits = tf.gather(tf.pad(tf.cumsum(tf.cast(known, tf.int64)), [[1, 0]]), words.row_splits)
    return {"ids": tf.RaggedTensor.from_row_splits(tf.boolean_mask(ids, known) - 1, splits, validate=False)}


def for_classifier(inputs: Features, custom_config: dict[str, Any]) -> Features:
    plan = Plan.model_validate(custom_config)
    texts = tf.reshape(inputs["text"], [-1])
    tidy = tidy_text(texts, plan.text.lowercase)
    words = split_tidy_text(tidy)

    sequences = {"word": _ids(words, "word", plan)}
    if plan.tokenizer == "char":
        points = chars.split_chars(texts)
        if plan.text.alphabet == "ascii":
            sequences["char"] = chars.ascii_ids(points)
        else:
            sequences["char"] = _ids(points.with_values(tf.strings.as_string(points.values)), "char", plan)
    elif plan.tokenizer == "subword":
        from .subwords import Subwords  # loads TF Text

        model = base64.b64decode(plan.subword_model)
        sequences["subword"] = tft.make_and_track_object(lambda: Subwords(model, plan.text.lowercase)).encode(texts)

    features = {name: ids.to_tensor(0, shape=[None, plan.max_length]) for name, ids in sequences.items()}
    return features | ngrams.bags(tidy, words, plan.bags)


def _ids(tokens: tf.RaggedTensor, name: str, plan: Plan) -> tf.RaggedTensor:
    ids = learn_ids(tokens.values, name, plan.text.min_count, plan.text.vocabulary_size)
    return tokens.with_values(tf.where(ids > 0, ids, unknown_ids(tokens.values)))
