"""Each kind of night, good or bad, as the gate sees it."""

import json
import random
import re
import shutil

import pytest

from textmill.config.errors import StorageError


def advised(verdict):
    """The gate settings that a refusal says to use."""
    return {key: float(value) for key, value in re.findall(r"gate\.(\w+)=(\d(?:\.\d+)?)", " ".join(verdict.reasons))}


def advised_map(verdict):
    return json.loads(re.search(r"adding (\{.*?\}) to data.label_map", " ".join(verdict.reasons))[1])


def relabel(rows, **names):
    return [(text, names.get(label, label)) for text, label in rows]


def flip(rows):
    return relabel(rows, pos="neg", neg="pos")


def shift(rows):
    return [(text, label) for (text, _), (_, label) in zip(rows, rows[1:] + rows[:1], strict=True)]


@pytest.fixture
def served(night, rows):
    """The rows of a version that is being served."""
    assert night(rows(2000)).reasons == []
    return rows(2000)


ACCIDENTS = {
    "swapped labels": (flip, "2,000 of the served version's 2,000 texts are relabelled"),
    "a fifth flipped": (lambda old: flip(old[:400]) + old[400:], "relabelled (data.csv, lines 2 to 401)"),
    "sorted and cut": (lambda old: sorted(old, key=lambda row: row[1])[:1420], "Rows are gone: 'pos' went from"),
    "a bad join": (
        lambda old: [
            (f"{text} (#{4 * n + copy})", label) for n, (text, label) in enumerate(old[:500]) for copy in range(4)
        ],
        "the data went from 2,000 distinct texts to 500 (25%)",
    ),
    "a small cut": (lambda old: old[:1500], "rows are gone, as the data went from 2,000 distinct texts to 1,500"),
}


@pytest.mark.parametrize(("accident", "cause"), ACCIDENTS.values(), ids=ACCIDENTS)
def test_an_accident_is_refused_with_its_cause_and_leaves_no_trace(night, served, rows, accident, cause):
    assert cause in " ".join(night(accident(served)).reasons)
    assert night(served + rows(19, seed=1)).reasons == []


@pytest.mark.parametrize("name", ACCIDENTS)
def test_a_change_that_was_meant_is_published_by_following_the_advice(night, served, name):
    changed, settings = ACCIDENTS[name][0](served), {}
    for _ in range(2):  # declaring a change to the data does not waive the comparison of scores
        settings |= advised(night(changed, gate=settings))
    night(changed, gate=settings)
    assert night.store.served().number > 1


def test_swapped_labels_are_shown_as_a_fall_on_the_served_versions_test_rows(night, served):
    _, on_old_rows = night(flip(served)).comparisons
    assert on_old_rows.served > 0.75 and on_old_rows.candidate < 0.25


def test_a_skewed_batch_is_judged_on_the_served_versions_test_rows(night, served, rows):
    verdict = night(served + [row for row in rows(8000, seed=1) if row[1] == "pos"])
    assert verdict.comparisons[0].candidate > verdict.comparisons[0].served
    assert re.search("of the served version's test rows.* 'pos' went from ..% of the rows to 8.%", verdict.reasons[0])


def test_test_rows_that_are_gone_still_judge(night, served, rows):
    verdict = night(served[400:] + rows(400, seed=1))
    assert (verdict.changes.gone, verdict.changes.new, verdict.reasons) == (400, 400, [])
    assert verdict.comparisons[1].rows == night(served).score.rows


def test_data_that_is_wholly_replaced_calls_for_proof_on_both_sets_of_test_rows(night, served, rows):
    verdict = night(rows(2000, seed=1), share_learnt=0.3)
    assert "2,000 of its 2,000 texts are gone" in verdict.reasons[0] and len(verdict.comparisons) == 2


@pytest.mark.parametrize("spoil", [shift, flip])
def test_a_bad_batch_is_named_by_its_lines_even_among_sound_new_rows(night, served, rows, spoil):
    data = served + rows(500, seed=1) + spoil(rows(400, seed=2)) + rows(500, seed=3)
    verdict = night(data)
    first, last = map(int, re.search(r"look wrong \(data.csv, lines (\d+) to (\d+)\)", verdict.reasons[0]).groups())
    assert first == pytest.approx(2502, abs=60) and last == pytest.approx(2901, abs=60)
    assert "look wrong" not in " ".join(night(data, gate=advised(verdict)).reasons)


def test_the_last_batch_may_be_taken_back_but_not_cut_off(night, rows):
    night(rows(500))
    night(rows(500) + rows(150, seed=1))
    assert "rows are gone" in night(rows(500)).reasons[0]
    assert night(rows(510)).reasons == []


def test_a_few_bad_new_rows_are_named_but_hold_nothing_up(night, served, rows):
    verdict = night(served + flip(rows(22, seed=1)))
    assert verdict.reasons == [] and any("look wrong" in note for note in verdict.notes)


def test_rows_picked_for_being_hard_are_not_taken_for_a_bad_batch(night, served, rows):
    pool = rows(3000, seed=1)
    confidence = night.fit(*zip(*served, strict=True)).predict_proba([text for text, _ in pool]).max(1)
    assert night(served + [pool[place] for place in confidence.argsort()[:300]]).reasons == []


def test_small_growing_data_is_published_every_night(night, rows):
    assert [night(rows(200 + 60 * nights)).reasons for nights in range(8)] == [[]] * 8


def test_shuffled_labels_are_refused_on_a_first_night_with_few_rows(night, rows):
    assert "no better, beyond chance" in night(shift(rows(600))).reasons[0]


def test_cross_validation_vouches_for_a_weak_model_that_the_test_rows_cannot(night, rows, monkeypatch):
    noisy = rows(400)[:200] + shift(rows(400)[200:])
    with monkeypatch.context() as patch:
        patch.setattr("textmill.components.gate.score_rules.FEW_TEST_ROWS", 0)
        assert "no better, beyond chance" in night(noisy).reasons[0]
    assert night(noisy).reasons == []


def test_copies_of_a_text_count_once(night, served):
    once, thrice = night(served), night(served + [(f"{text} (#{n})", label) for text, label in served for n in (1, 2)])
    assert thrice.score.rows == once.score.rows < 250


def test_a_flood_of_copies_calls_for_proof(night, served):
    verdict = night(served + [("ok.", "pos")] * 1000, share_learnt=0.8)
    assert "repeat another's text went from 0% to 33%" in verdict.reasons[0]


def test_tidied_texts_are_the_same_rows(night, served, rows):
    verdict = night([(text.replace(" .", "."), label) for text, label in served] + rows(1, seed=1))
    assert (verdict.changes.new, verdict.changes.gone, verdict.reasons) == (1, 0, [])
    assert verdict.comparisons[0].served == pytest.approx(verdict.score.value, abs=0.02)


@pytest.mark.parametrize("corrections", [20, 200])
def test_corrections_are_published(night, rows, corrections):
    right = rows(2000)
    assert night(flip(right[:corrections]) + right[corrections:]).reasons == []
    verdict = night(right)
    assert (verdict.changes.relabelled, verdict.reasons) == (corrections, [])


@pytest.mark.parametrize("change", [{"spam": "neg"}, {"spam": "junk"}, {"spam": None}], ids=["merge", "rename", "drop"])
def test_a_label_that_goes_must_be_declared_and_then_scores_are_compared_as_usual(night, rows, change):
    old = rows(2000, classes=("neg", "pos", "spam"))
    night(old)
    new = [row for row in relabel(old, **change) if row[1]]
    assert advised_map(night(new)) == change
    assert "a fall beyond" in " ".join(night(new, label_map=change, share_learnt=0.02).reasons)
    verdict = night(new, label_map=change)
    assert (verdict.reasons, verdict.changes.relabelled, verdict.changes.gone) == ([], 0, 0)
    assert night(new + rows(9, seed=1), label_map=change).reasons == []


def test_two_swapped_classes_are_noticed_however_small(night, served, rows):
    rare = rows(40, seed=1, classes=("spam", "question"))
    assert night(served + rare).changes.new_labels == ["question", "spam"]
    assert "from 'spam' to 'question'" in night(served + relabel(rare, spam="question", question="spam")).reasons[0]


def test_a_new_class_is_no_bad_batch(night, served, rows):
    verdict = night(served + [row for row in rows(3000, seed=1, classes=("neg", "pos", "spam")) if row[1] == "spam"])
    assert (verdict.reasons, verdict.changes.new_labels) == ([], ["spam"])
    assert "new labels: 'spam'" in verdict.notes[0]


def test_a_served_stray_label_binds_no_later_night(night, rows):
    night([*rows(600), ("the last line", "po")])
    verdict = night(rows(620))
    assert (verdict.reasons, verdict.changes.lost_labels) == ([], ["po"])


@pytest.mark.parametrize("change", [{"classifier": {"epochs": 3}}, {"recipe": {"vectors": "glove.txt"}}])
def test_a_change_of_settings_calls_for_proof(night, served, change):
    verdict = night(served, share_learnt=0.6, **change)
    assert re.search("Since the served version, (classifier.epochs|vectors) went from unset to", verdict.reasons[0])
    assert night(served, share_learnt=0.6, gate=advised(verdict), **change).reasons == []


def test_a_fall_that_was_accepted_is_not_held_against_the_next_night(night, served):
    worse = {"classifier": {"epochs": 1}}
    settings = advised(night(served, share_learnt=0.05, **worse))
    assert night(served, share_learnt=0.05, gate=settings, **worse).reasons == []
    assert [night(served, share_learnt=share, **worse).reasons for share in (0.049, 0.048, 0.047)] == [[]] * 3


@pytest.mark.parametrize("accept_from", [0.99, 2])
def test_lost_coverage_is_refused(night, rows, accept_from):
    night(rows(2000), accept_from=0.8)
    verdict = night(rows(2010), accept_from=accept_from)
    assert [reason[:13] for reason in verdict.reasons] == ["Coverage fell"]
    assert night(rows(2010), accept_from=accept_from, gate=advised(verdict)).reasons == []


def test_starting_to_abstain_is_refused_only_if_nothing_is_accepted(night, served):
    assert "Coverage fell from 100% to 0%" in night(served, accept_from=2).reasons[0]
    assert night(served, accept_from=0.95).reasons == []


def test_what_is_kept_follows_a_rollback_and_a_move_and_stays_out_of_the_export(night, served, rows, monkeypatch):
    monkeypatch.setattr("textmill.serving.probe.failure", lambda export: None)
    night(rows(2100))
    night.store.rollback()
    night.store = type(night.store)(shutil.move(night.folder / "out", night.folder / "moved"), "classifier")
    assert night(rows(2150)).changes.new == 150
    assert not list(night.store.folder.rglob("*.parquet"))


@pytest.mark.parametrize("file", ["rows.parquet", "test_rows.parquet"])
def test_a_damaged_ledger_is_a_refusal_and_no_crash(night, served, rows, file, monkeypatch):
    monkeypatch.setattr("textmill.serving.probe.failure", lambda export: None)
    (night.store.served().private / file).write_bytes(random.Random(0).randbytes(99))
    (reason,) = night(rows(2010)).reasons
    assert "cannot be compared with" in reason and "--force" in reason


def test_a_passing_fault_while_the_served_version_answers_is_no_refusal(night, served, rows, monkeypatch):
    answer_texts = night.scorer.answer_texts

    def failing(export, texts):
        if export == night.store.served().path:
            raise RuntimeError("Beam's own error") from StorageError("The store is down.")
        return answer_texts(export, texts)

    monkeypatch.setattr(night.scorer, "answer_texts", failing)
    with pytest.raises(RuntimeError, match="Beam's own error"):
        night(rows(2010))


@pytest.fixture
def first_release(night, rows):
    night(rows(2000), split_by="digest")
    night.make_format_1()
    return rows(2000)


def test_a_version_of_the_first_release_is_compared_with_on_rows_that_it_never_saw(night, first_release, rows):
    verdict = night(first_release + rows(50, seed=1))
    assert (verdict.reasons, verdict.changes.new, verdict.changes.gone, verdict.drift) == ([], 50, 0, [])
    assert verdict.comparisons[0].served == pytest.approx(verdict.score.value, abs=0.07)


@pytest.mark.parametrize(
    ("name", "cause"), [("swapped labels", "look wrong"), ("sorted and cut", "Rows are gone: 'pos'")]
)
def test_accidents_are_refused_on_the_first_night_after_an_upgrade(night, first_release, name, cause):
    assert cause in night(ACCIDENTS[name][0](first_release)).reasons[0]


def test_a_much_worse_model_is_refused_on_the_first_night_after_an_upgrade(night, first_release):
    assert "a fall beyond" in " ".join(night(first_release, share_learnt=0.02).reasons)


def test_the_served_version_is_asked_only_about_test_texts_that_it_has_not_answered(night, rows, served, monkeypatch):
    asked, answer_texts = [], night.scorer.answer_texts

    def listening(export, texts):
        asked.extend(texts if export == night.store.served().path else [])
        return answer_texts(export, texts)

    retyped = [(text.upper(), label) for text, label in served[:300]]
    tonight = retyped + rows(2100)[300:]
    version = night.store.served()
    monkeypatch.setattr(night.scorer, "answer_texts", listening)
    verdict = night(tonight)
    assert asked and set(asked) <= {text for text, _ in tonight} - {text for text, _ in served}
    assert any(text.isupper() for text in asked)

    test, data = night.candidate.test_sample.rows, night.candidate.data
    answers = answer_texts(version.path, data.texts(test["row"]))["top"].to_pylist()
    right = sum(answer == truth for answer, truth in zip(answers, test["labels"].to_pylist(), strict=True))
    assert verdict.served_metrics["accuracy"] == pytest.approx(right / len(test))
