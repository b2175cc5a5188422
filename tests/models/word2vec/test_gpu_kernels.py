import numpy as np
import pytest
from gpu_kernels import needs_cuda_build, nodes_of, without_gpu_kernel

from textmill.config.sections.word2vec import Word2VecSettings
from textmill.models.devices import mirrored_strategy
from textmill.models.word2vec.corpus import EncodedCorpus, write_corpus
from textmill.models.word2vec.feed import Feed
from textmill.models.word2vec.kernel import SkipGram
from textmill.models.word2vec.workers import ReplicaWorkers


@needs_cuda_build
@pytest.mark.parametrize(("loss", "replicas"), [("negative_sampling", 1), ("nce", 2)])
def test_every_op_of_the_replicas_has_a_gpu_kernel(loss, replicas, tmp_path):
    ids, strategy = np.arange(400) % 20, mirrored_strategy(replicas)
    write_corpus(tmp_path / "ids", [(ids, np.array([len(ids)]))])
    corpus = EncodedCorpus(tmp_path / "ids", np.bincount(ids))
    feed = Feed(corpus, Word2VecSettings(loss=loss), 0, "gpu", strategy.num_replicas_in_sync)
    with strategy.scope():
        model = SkipGram(feed.settings, feed.sampling, 0, feed.sizes.sums_repeats)
    nodes = nodes_of(ReplicaWorkers(model, feed, strategy).train_chunk.get_concrete_function().graph)
    assert "ResourceGather" in {node.op for node in nodes} and without_gpu_kernel(nodes) == set()
