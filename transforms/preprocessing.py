"""The preprocessing functions. The graph that they trace runs over the training data and again inside the export."""

import tensorflow as tf

from ..config.nodes import CorpusTransformConfig
from .ngrams import ngram_features
from .plan import FeaturePlan
from .pretrained.tokenizer import ENCODER_IDS
from .text_batch import TextBatch, cut_long_texts
from .vocabulary import Limits, learn_ids

Tensors = dict[str, tf.Tensor | tf.RaggedTensor]


def for_corpus(inputs: Tensors, config: CorpusTransformConfig) -> Tensors:
    """The `ids` [batch, None] of the words that are common enough, from 0 up. Nothing is cut or padded."""
    texts = TextBatch(tf.reshape(inputs["text"], [-1]), config.lowercase)
    keeps_every_word = config.min_count == 1
    ids = learn_ids(texts.words, texts, "word", Limits(config.min_count, keep_private=keeps_every_word))
    is_known = ids > 0
    known_before = tf.pad(tf.cumsum(tf.cast(is_known, tf.int64)), [[1, 0]])  # [words + 1]
    splits = tf.gather(known_before, texts.words.row_splits)
    return {"ids": tf.RaggedTensor.from_row_splits(tf.boolean_mask(ids, is_known) - 1, splits, validate=False)}


def for_classifier(inputs: Tensors, plan: FeaturePlan) -> Tensors:
    """Each tokeniser's padded ids [batch, max_length], n-gram hashes [batch, None], and an encoder's ids likewise."""
    texts = TextBatch(cut_long_texts(tf.reshape(inputs["text"], [-1])), plan.text.lowercase)
    padded = {
        name: tokenizer.encode(texts).to_tensor(tokenizer.pad_id, shape=[None, plan.max_length])
        for name, tokenizer in plan.tokenizers.items()
    }
    for_encoder = {ENCODER_IDS: plan.encoder.encode_in_transform(texts.raw)} if plan.encoder else {}
    return padded | ngram_features(texts, plan.longest_ngrams) | for_encoder
