"""Skip-gram word vectors: the corpus, the update kernel, the training process and the export.

Text is trained on in these units, from the smallest up:

    run     a stretch of consecutive words (blocks.py)
    block   a few runs from unrelated places, which serve as each other's noise
    step    the blocks that one update of the tables covers (kernel.py)
    chunk   the steps that a thread takes in one call, or replicas between two merges (feed.py, workers.py)
"""
