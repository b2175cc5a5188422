"""The subword tokeniser: SentencePiece, set up so that nothing is lost."""

import io
import unicodedata
from collections.abc import Sequence

import sentencepiece
import tensorflow as tf
import tensorflow_text
from sentencepiece import sentencepiece_model_pb2

from .normalize import normalize

SPACE_MARK = "\u2581"
ESCAPES = (("\ue000", "\ue0000"), (SPACE_MARK, "\ue0001"))
"""SentencePiece writes a space as its mark, so a real mark needs an escape to come back as itself."""

TEXT_END = b"\xff"
"""No UTF-8 text holds this byte."""


def learn(texts: Sequence[str], size: int, lowercase: bool) -> bytes:
    """Learn a model of about `size` subwords. Id 0 is padding, and single bytes cover what the texts lack."""
    model = io.BytesIO()
    prepared = _prepare(tf.constant(texts, tf.string), lowercase).numpy()
    characters = set(b"".join(prepared).decode())
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(prepared),
        model_writer=model,
        model_type="bpe",
        vocab_size=max(size, len(characters) + 260),  # it must hold each character, the 256 bytes and the markers
        hard_vocab_limit=False,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        max_sentence_length=2**30,
        pad_id=0,
        unk_id=1,
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
    )
    return _without_private_pieces(model.getvalue(), prepared)


def _without_private_pieces(model: bytes, texts: Sequence[bytes]) -> bytes:
    """Drop the pieces that only one text holds. With few texts they are whole words, and an export lists them."""
    all_texts = b"".join(b" " + text + TEXT_END for text in dict.fromkeys(texts))

    def is_in_two_texts(piece: str) -> bool:
        wanted = piece.replace(SPACE_MARK, " ").encode()
        first = all_texts.find(wanted)
        return first >= 0 and all_texts.find(wanted, all_texts.index(TEXT_END, first)) >= 0

    parsed = sentencepiece_model_pb2.ModelProto.FromString(model)  # type: ignore[attr-defined]
    kept = [own for own in parsed.pieces if own.type != own.NORMAL or is_in_two_texts(own.piece)]
    parsed.ClearField("pieces")
    parsed.pieces.extend(kept)
    return parsed.SerializeToString()


class Subwords(tf.Module):
    """A learnt model, as ops of TF Text."""

    def __init__(self, model: bytes, lowercase: bool) -> None:
        super().__init__()
        self.lowercase = lowercase
        self.pieces = sentencepiece.SentencePieceProcessor(model_proto=model)
        self.size = self.pieces.vocab_size()
        self.tokenizer = tensorflow_text.SentencepieceTokenizer(model)

    def encode(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """Texts [batch] to int64 ids [batch, None]."""
        return tf.cast(self.tokenizer.tokenize(_prepare(texts, self.lowercase)), tf.int64)

    def decode(self, ids: tf.RaggedTensor) -> list[str]:
        texts = tf.constant(self.pieces.decode(ids.to_list()), tf.string)  # TF Text's decoder drops leading spaces
        for original, escape in reversed(ESCAPES):
            texts = tf.strings.regex_replace(texts, escape, original)
        return [unicodedata.normalize("NFC", text.decode()) for text in texts.numpy()]


def _prepare(texts: tf.Tensor, lowercase: bool) -> tf.Tensor:
    texts = normalize(texts, lowercase)
    for original, escape in ESCAPES:
        texts = tf.strings.regex_replace(texts, original, escape)
    return texts
