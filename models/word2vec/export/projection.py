"""Word vectors for TensorBoard's embedding projector."""

from pathlib import Path

from tensorboard.plugins import projector

from ....formats.vectors import WordVectors

PROJECTED_WORDS = 10_000


def write_projection(vectors: WordVectors, tensorboard: Path) -> None:
    """Write the commonest words' vectors into a run's folder."""
    words, matrix = vectors.words[:PROJECTED_WORDS], vectors.matrix[:PROJECTED_WORDS]
    config = projector.ProjectorConfig()
    embedding = config.embeddings.add(
        tensor_name="word2vec", tensor_path="vectors.bytes", metadata_path="words.tsv", tensor_shape=matrix.shape
    )
    tensorboard.mkdir(parents=True, exist_ok=True)
    matrix.tofile(tensorboard / embedding.tensor_path)
    (tensorboard / embedding.metadata_path).write_text("".join(f"{word}\n" for word in words), "utf-8")
    projector.visualize_embeddings(str(tensorboard), config)
