import pickle
from collections import Counter, defaultdict
from unittest import mock

import numpy as np
import pyarrow as pa
from apache_beam.io.filesystems import FileSystems
from hypothesis import given
from hypothesis import strategies as st

from textmill.transforms.counting import tally
from textmill.transforms.counting.tally import HASHES, SEVERAL_TEXTS, Tally


def rows(things, texts):
    things = np.array(things, np.int64)
    columns = {"thing": things, "hash": things * 0x2545F4914F6CDD1D % HASHES, "count": np.ones_like(things)}
    return pa.table(columns | {"only_text": np.array(texts, np.int64)})


batches = st.lists(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 1)), max_size=12), max_size=8)


@given(st.lists(batches, min_size=1, max_size=3), st.sampled_from([8, 30, 1000]))
def test_totals_are_exact_however_little_is_held_and_whichever_worker_counted(tmp_path_factory, workers, most_held):
    folder, counts, texts = str(tmp_path_factory.mktemp("tally")), Counter(), defaultdict(set)
    with mock.patch.multiple(tally, MOST_HELD_ROWS=most_held, PARTS=4):
        merged = Tally(folder)
        for own_batches in workers:
            own = Tally(folder)
            for batch in own_batches:
                own.add(rows([thing for thing, _ in batch], [text for _, text in batch]))
                for thing, text in batch:
                    counts[thing] += 1
                    texts[thing].add(text)
            merged.merge(pickle.loads(pickle.dumps(own)))
        totals = [row for table in merged.totals() for row in table.to_pylist()]

    found = sorted((row["thing"], row["count"], row["only_text"]) for row in totals)
    only_text = {thing: min(own) if len(own) == 1 else SEVERAL_TEXTS for thing, own in texts.items()}
    assert found == sorted((thing, count, only_text[thing]) for thing, count in counts.items())


def test_memory_stays_bounded_and_no_file_is_opened_more_often_than_it_has_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(tally, "MOST_HELD_ROWS", 1000)
    monkeypatch.setattr(tally, "PARTS", 8)
    counter, before, peak, distinct = Tally(str(tmp_path)), pa.total_allocated_bytes(), 0, 0
    for start in range(0, 50_000, 500):
        counter.add(rows(range(start, start + 500), [0] * 500))
    assert len(pickle.dumps(counter)) < 50_000  # all the rows take 1.6 MB

    with mock.patch.object(FileSystems, "open", wraps=FileSystems.open) as opened:
        for totals in counter.totals():
            peak, distinct = max(peak, pa.total_allocated_bytes() - before), distinct + len(totals)
    assert distinct == 50_000
    assert peak < 200_000
    assert max(Counter(call.args[0] for call in opened.call_args_list).values()) <= 8
