"""Joins concurrent requests into one call of the model, and cuts a large one up so that others can go between.

Nothing waits for a batch to fill. Whatever arrives during one call makes up the next.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ....config.processes.hardware import usable_cpus
from ...export import BATCH_BYTES, BATCH_TEXTS
from .responses import Columns

BATCH_SECONDS = 0.1
"""How long one call should take at most. A slow model, such as a transformer, thereby gets smaller batches."""
BYTES_PER_TEXT = BATCH_BYTES // BATCH_TEXTS
"""What a text costs on top of its own bytes, so that a limit on the cost also limits the number of texts."""
LEAST_BATCH_COST = 1024
MOST_CALLS = max(1, min(usable_cpus() // 2, 4))
"""How many calls run side by side. The other cores are for HTTP, and for ops that use several."""

_model_threads = ThreadPoolExecutor(2 * MOST_CALLS, "model")


class ClientGone(Exception):
    """Nobody is waiting for the answer any more."""


class _Piece(NamedTuple):
    """Texts of one request that stay together."""

    texts: list[bytes]
    cost: int
    answer: "asyncio.Future[Columns]"


class Batcher:
    """The queue of one version of a model. Only the event loop's thread may use it."""

    def __init__(self, compute: Callable[[list[bytes]], Columns]) -> None:
        self._compute = compute
        self._waiting: deque[_Piece] = deque()
        self._workers: set[asyncio.Task[None]] = set()
        self._batch_cost = LEAST_BATCH_COST

    async def answer(self, texts: list[bytes], client_is_gone: Callable[[], Awaitable[bool]]) -> Columns:
        """The outputs for a request's texts. Each piece goes to the back of the queue once the one before is done."""
        piece = self._enqueue(texts, 0)
        columns, done = await piece.answer, len(piece.texts)
        while done < len(texts):
            if await client_is_gone():
                raise ClientGone
            piece = self._enqueue(texts, done)
            for name, values in (await piece.answer).items():
                columns[name] += values
            done += len(piece.texts)
        return columns

    def _enqueue(self, texts: list[bytes], start: int) -> _Piece:
        """Queue as many texts from `start` on as make up one batch."""
        stop, cost = start, 0
        while stop < len(texts) and cost < self._batch_cost:
            cost += len(texts[stop]) + BYTES_PER_TEXT
            stop += 1
        piece = _Piece(texts[start:stop], cost, asyncio.get_running_loop().create_future())
        self._waiting.append(piece)
        if len(self._workers) < MOST_CALLS:
            self._workers.add(asyncio.create_task(self._work()))
        return piece

    async def _work(self) -> None:
        """Answer batch after batch, until nothing waits."""
        try:
            while self._waiting:
                await self._answer_together(self._take_batch())
        finally:
            self._workers.discard(asyncio.current_task())

    def _take_batch(self) -> list[_Piece]:
        pieces = [self._waiting.popleft()]
        room = self._batch_cost - pieces[0].cost
        while self._waiting and self._waiting[0].cost <= room:
            pieces.append(self._waiting.popleft())
            room -= pieces[-1].cost
        return pieces

    async def _answer_together(self, pieces: list[_Piece]) -> None:
        texts = [text for piece in pieces for text in piece.texts]
        started = time.perf_counter()
        try:
            columns = await asyncio.get_running_loop().run_in_executor(_model_threads, self._compute, texts)
        except Exception as error:
            for piece in pieces:
                if not piece.answer.cancelled():
                    piece.answer.set_exception(error)
            return
        cost_per_second = sum(piece.cost for piece in pieces) / (time.perf_counter() - started)
        self._batch_cost = min(max(int(cost_per_second * BATCH_SECONDS), LEAST_BATCH_COST), BATCH_BYTES)

        start = 0
        for piece in pieces:
            stop = start + len(piece.texts)
            if not piece.answer.cancelled():
                piece.answer.set_result({name: values[start:stop] for name, values in columns.items()})
            start = stop
