"""The preprocessing functions. The graph that they trace runs over the training data and again inside the export."""

import tensorflow as tf

from ..config.nodes import CorpusTransformConfig
from .counting.corpus import NOTHING_KNOWN, Known, corpus_ids
from .ngrams import ngram_features
from .plan import FeaturePlan
from .pretrained.tokenizer import ENCODER_IDS
from .spellings import SPELLINGS, encode_spellings
from .text_batch import TextBatch, cut_long_texts

Tensors = dict[str, tf.Tensor | tf.RaggedTensor]


def for_corpus(inputs: Tensors, config: CorpusTransformConfig, known: Known = NOTHING_KNOWN) -> Tensors:
    """The `ids` [batch, None], one for each word, as `corpus_ids` gives them. Nothing is cut or padded."""
    texts = TextBatch(tf.reshape(inputs["text"], [-1]), config.lowercase, config.pretokenized)
    return {"ids": texts.words.with_values(corpus_ids(texts, config, known))}


def for_classifier(inputs: Tensors, plan: FeaturePlan) -> Tensors:
    """Each tokeniser's padded ids [batch, max_length], and [batch, None] n-grams, spellings and an encoder's ids."""
    texts = TextBatch(cut_long_texts(tf.reshape(inputs["text"], [-1])), plan.text.lowercase, plan.text.pretokenized)
    padded = {
        name: tokenizer.encode(texts).to_tensor(tokenizer.pad_id, shape=[None, plan.max_length])
        for name, tokenizer in plan.tokenizers.items()
    }
    for_encoder = {ENCODER_IDS: plan.encoder.encode_in_transform(texts.raw)} if plan.encoder else {}
    spellings = {SPELLINGS: encode_spellings(texts.words, padded["word"])} if plan.spellings else {}
    return padded | ngram_features(texts, plan.longest_ngrams) | spellings | for_encoder
