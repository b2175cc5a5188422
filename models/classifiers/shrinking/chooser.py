"""Decides what a small export holds: which networks, how coarse, and how many words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .allotment import Allotter, Rungs
from .encoders import EncoderShrinker, SmallEncoder
from .ladder import Ladder
from .vocabulary import WordFile

SHARE_BESIDE_AN_ENCODER, MOST_BESIDE_AN_ENCODER = 0.1, 2_000_000
"""What is set aside for the other networks and the vocabulary."""
SHARE_BESIDE_A_LONE_ENCODER = 0.02


@dataclass(frozen=True)
class Choice:
    rungs: Rungs
    encoder: SmallEncoder | None
    words: int
    """Of the vocabulary."""


@dataclass
class Chooser:
    ladders: Mapping[str, Ladder]
    reserves: Sequence[str]
    """The names of the ladders that are not in the full model. One of them may take its place alone."""
    shrinker: EncoderShrinker | None
    allotter: Allotter
    word_file: WordFile
    words_share: float
    """Of the room, what the vocabulary gets even if no network reads it."""
    _encoder: SmallEncoder | None = field(default=None, init=False)

    def within(self, room: int) -> Choice | None:
        """What comes nearest to the full model in so many bytes, if anything fits."""
        blended = [name for name in self.ladders if name not in self.reserves]
        options: list[tuple[Rungs, SmallEncoder | None]] = []
        if encoder := self._encoder_within(room):
            options.append((self._best(blended, room - encoder.network.size, encoder), encoder))
        if not encoder or encoder.has_fewer_layers:
            groups = (blended, *([name] for name in self.reserves))
            options += [(rungs, None) for names in groups if (rungs := self._best(names, room, None))]
        if not options:
            return None
        if len(options) > 1:
            options.sort(key=lambda option: self.allotter.divergence(option[0], _logits_of(option[1])))
        rungs, encoder = options[0]

        # The vocabulary takes whatever is left.
        needed = self._needed_words(rungs)
        left = room - self.size(Choice(rungs, encoder, needed)) + self.word_file.size(needed)
        return Choice(rungs, encoder, max(needed, self.word_file.words_within(left)))

    def smallest(self) -> Choice:
        if not self.ladders:
            assert self.shrinker
            return Choice({}, self.shrinker.shrunk(self.shrinker.least_layers), 0)
        coarsest = [{name: ladder.rungs - 1} for name, ladder in self.ladders.items()]
        return min((Choice(rungs, None, self._needed_words(rungs)) for rungs in coarsest), key=self.size)

    def size(self, choice: Choice) -> int:
        return self.allotter.size(choice.rungs, choice.words) + (choice.encoder.network.size if choice.encoder else 0)

    def _best(self, names: Sequence[str], room: int, encoder: SmallEncoder | None) -> Rungs:
        words = self.word_file.words_within(self.words_share * room)
        return self.allotter.best(names, room, words, _logits_of(encoder)) if names else {}

    def _encoder_within(self, room: int) -> SmallEncoder | None:
        """Judging one takes long, so the last one stands for as long as it fits."""
        if self.shrinker and not (self._encoder and self._encoder.network.size < room):
            share = SHARE_BESIDE_AN_ENCODER if self.ladders else SHARE_BESIDE_A_LONE_ENCODER
            self._encoder = self.shrinker.within(room - min(int(share * room), MOST_BESIDE_AN_ENCODER))
        return self._encoder

    def _needed_words(self, rungs: Rungs) -> int:
        return max((self.ladders[name].words(rung) for name, rung in rungs.items()), default=0)


def _logits_of(encoder: SmallEncoder | None) -> list[np.ndarray]:
    return [encoder.logits] if encoder else []
