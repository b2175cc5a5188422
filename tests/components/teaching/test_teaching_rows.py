import json

import pyarrow as pa
import pyarrow.parquet as pq
from tfx.types.standard_artifacts import Examples

from textmill.components.teaching.choice import choose_rows
from textmill.formats.records.profile import DataProfile
from textmill.formats.splitting import text_families


def examples_of(folder, **splits):
    artifact = Examples()
    artifact.uri, artifact.split_names = str(folder), json.dumps(list(splits))
    for name, texts in splits.items():
        rows = pa.table({"text": texts, "labels": [["a"]] * len(texts), "weight": [1.0] * len(texts)})
        if "test" in splits:  # a corpus has no hashes
            rows = rows.append_column("family", [text_families(pa.array(texts))])
        (folder / f"Split-{name}").mkdir(parents=True)
        pq.write_table(rows, folder / f"Split-{name}" / "rows.parquet")
    return artifact


def test_two_huge_texts_crowd_no_other_out_of_the_sample(tmp_path):
    short, huge = [f"a short text, number {number}" for number in range(500)], ["long " * 10**6, "wide " * 10**6]
    corpus = examples_of(tmp_path / "corpus", train=[*short, *huge, "A test text!"])
    labelled = examples_of(tmp_path / "data", train=["a training text"], validation=["other"], test=["a test text"])
    DataProfile(rows={}, labels={"train": {"a": 1}}, multi_label=False, mean_length=9, median_length=9).write(
        labelled.uri
    )
    chosen = choose_rows(corpus, labelled, most_rows=None, has_encoder=True)
    assert set(short) < set(chosen.unlabelled["text"].to_pylist())
    assert (len(chosen.unlabelled), chosen.held_out) == (502, 1)
