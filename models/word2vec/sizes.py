"""How large a training's steps and chunks are on each kind of device."""

from dataclasses import dataclass

WANTED_CHUNKS = 200
"""A short training takes smaller chunks, so that threads have work until near the end, and replicas merge often."""
FEWEST_CHUNK_SPANS = 8


@dataclass(frozen=True)
class Sizes:
    """The limits for one kind of device. All are for one thread or replica."""

    most_step_words: int
    most_step_numbers: int
    """Words times dimensions, so that long vectors take smaller steps."""
    wanted_steps: int
    """A short training takes smaller steps, to get nearer to this many."""
    most_chunk_spans: int
    sums_repeats: bool
    """Whether a word that occurs several times in a step gets the damped sum of its updates, or just one of them."""

    def step_blocks(self, words: float, dim: int, block_width: int) -> int:
        """The blocks in a step, for a replica that trains on so many words in all."""
        step_words = min(self.most_step_words, self.most_step_numbers / dim, words / self.wanted_steps)
        return max(1, int(step_words) // block_width)

    def chunk_spans(self, spans: int) -> int:
        """The spans in a chunk, for a replica that reads so many in all."""
        return min(max(spans // WANTED_CHUNKS, FEWEST_CHUNK_SPANS), self.most_chunk_spans)


SIZES = {
    # A step's rows stay in a core's cache. Smaller steps would spend their time starting ops.
    "cpu": Sizes(576, most_step_numbers=76_800, wanted_steps=20_000, most_chunk_spans=128, sums_repeats=False),
    # Starting an op takes about as long as a GPU needs for thousands of words. Most words of such a step are repeats.
    "gpu": Sizes(16_384, most_step_numbers=5_000_000, wanted_steps=2_000, most_chunk_spans=512, sums_repeats=True),
}
