"""Compares a candidate classifier with the served version: first their data, then their answers."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from ...config.messages import listing
from ...config.sections.gate import GateSettings
from ...formats.records.verdict import DataChanges, Memory, Verdict
from ...models.outcomes import Outcomes
from . import score_rules
from .answers import outcomes_of, rename_answers
from .candidate import Candidate
from .changes import ledger, referee
from .changes import rules as change_rules
from .changes.difference import Difference, Relabelled
from .changes.new_rows import TrackRecord, find_suspect_batch
from .counting import count_alike
from .labelled_data import Answered, FileAnswers
from .loading import reading
from .score_rules import Contest
from .served import ServedClassifier

NEW_ROWS_ASKED, NEW_CHARACTERS_ASKED = 5000, 3_000_000
HARMLESS_SHARE = 0.01
"""Suspect labels that are less of the data than this are reported, but hold up no release."""


@dataclass(frozen=True)
class UnseenRows:
    """An even sample of the rows that the served version never read, in the order of the file, with its answers."""

    rows: pd.DataFrame
    outcomes: Outcomes
    stride: float
    """How many rows each of these stands for."""


class CandidateAgainstServed:
    """The evidence on two classifiers. Each piece is gathered once, when a rule first needs it."""

    def __init__(self, candidate: Candidate, served: ServedClassifier, settings: GateSettings) -> None:
        self.candidate, self.served = candidate, served
        self.data, self.settings = candidate.data, settings
        self.difference = served.difference(self.data)
        own_labels = candidate.manifest.labels
        self.shared_labels = sorted(set(own_labels) & set(served.labels))
        self.new_labels = sorted(set(own_labels) - set(served.labels))
        in_data = (label for counts in self.data.profile.labels.values() for label in counts)
        in_served_tests = () if served.test_rows is None else ledger.class_counts(served.test_rows["labels"])
        self.labels = sorted({*own_labels, *map(served.new_name, served.manifest.labels), *in_data, *in_served_tests})

    def add_to(self, verdict: Verdict) -> None:
        """Record the reasons to keep the served version, and what else the comparison shows."""
        vanished = change_rules.vanished_labels(self.served.labels, self.shared_labels, self.difference)
        verdict.reasons += change_rules.lost_classes(vanished, self.difference)
        if self.difference:
            verdict.changes = self._changes(self.difference)
            verdict.notes.append(f"Since version {self.served.version.number}: {verdict.changes}.")
            verdict.reasons += change_rules.shrunk_data(self.difference, self.shared_labels, self.settings)
            verdict.reasons += self._relabelling_refusals
            self._check_new_rows(verdict)
        self._compare_scores(verdict)

    # What changed, and how much proof that calls for.

    @cached_property
    def risks(self) -> list[str]:
        """The changes that put the burden of proof on the candidate. Adding sound rows is not one."""
        served, candidate = self.served, self.candidate
        settings = change_rules.changed_settings(
            served.manifest, candidate.manifest, served.memory.recipe, candidate.recipe
        )
        return [*self._risks_in_the_data, *settings]

    @cached_property
    def _risks_in_the_data(self) -> list[str]:
        if not self.difference:
            return ["the data may have changed in any way, as no record of that version's rows was kept"]
        risks = list(change_rules.risky_changes(self.difference, self.shared_labels))
        many = change_rules.are_many(self._disputed, self.difference, change_rules.ORDINARY_RELABELLING)
        if many and not self._look_corrected:
            risks.append(f"{len(self._disputed):,} texts are relabelled")
        return risks

    @cached_property
    def _disputed(self) -> Relabelled:
        assert self.difference
        return change_rules.disputed_rows(self.difference, self.shared_labels)

    @cached_property
    def _look_corrected(self) -> bool:
        """Whether the referee backs the new labels. It is asked only if there are enough of them to matter."""
        assert self.difference
        share = min(self.settings.max_relabelled, change_rules.ORDINARY_RELABELLING)
        if not change_rules.are_many(self._disputed, self.difference, share):
            return False
        return referee.prefers_new_labels(self.data, self.difference.unchanged, self._disputed.sample)

    @cached_property
    def _relabelling_refusals(self) -> list[str]:
        assert self.difference
        return list(change_rules.relabelled_rows(self._disputed, self.difference, self._look_corrected, self.settings))

    def _changes(self, difference: Difference) -> DataChanges:
        old_labels, rename = self.served.manifest.labels, self.served.new_name
        return DataChanges(
            new=difference.added,
            gone=difference.gone,
            relabelled=None if self.served.rows is None else len(difference.relabelled),
            new_labels=self.new_labels,
            lost_labels=sorted(set(map(rename, old_labels)) - set(self.shared_labels)),
            renamed_labels={label: rename(label) for label in old_labels if rename(label) != label},
        )

    # New rows.

    @cached_property
    def _unseen(self) -> UnseenRows | None:
        if not self.difference or not self.difference.unseen.total:
            return None
        unseen = self.difference.unseen
        rows = unseen.rows.sort_values(["file", "line"])
        stride = math.ceil(len(rows) / self.data.sample_size(NEW_ROWS_ASKED, NEW_CHARACTERS_ASKED))
        rows = rows[::stride]
        texts = self.data.texts(rows["row"])
        with reading(self.served.version):
            answers = self.candidate.scorer.answer_texts(self.served.version.path, texts)
        outcomes = self._outcomes(rows["labels"], self._renamed(answers))
        return UnseenRows(rows, outcomes, stride * unseen.total / len(unseen.rows))

    def _check_new_rows(self, verdict: Verdict) -> None:
        if not self._unseen or not (record := self._track_record()):
            return
        unknown_labels = ~np.isin(self.labels, self.served.labels)
        can_know = self._unseen.outcomes.truth @ unknown_labels.astype(int) == 0
        if not can_know.any():
            return
        batch = find_suspect_batch(self._unseen.outcomes.where(can_know), record, self.settings.min_agreement)
        if not batch:
            return
        rows = self._unseen.rows[can_know].iloc[batch.rows]
        which = "new rows" if self.served.rows is not None else "held-out and new rows"
        finding = (
            f"The labels of {which} look wrong ({ledger.describe_lines(rows)}): the served version agrees with "
            f"{batch.agreed:.0%} of {len(rows):,} of them, where its record predicts {batch.expected:.0%}."
        )
        wrong_rows = (batch.expected - batch.agreed) * len(rows) * self._unseen.stride
        if wrong_rows < HARMLESS_SHARE * len(self.data.ledger):
            verdict.notes.append(f"{finding} They are too few to hold up a release.")
        else:
            verdict.reasons.append(
                f"{finding} Mend the data if their labels were swapped or shifted. If the labels are right, as when "
                "the rows were picked among its mistakes, declare it with gate.min_agreement=0."
            )

    def _track_record(self) -> TrackRecord | None:
        served = self.served
        if not served.memory.data:
            return None
        if served.test_rows is not None:
            return TrackRecord.measured(
                self._outcomes(served.test_rows["labels"], served.test_answers), served.label_shares
            )
        if served.trained_on is None or "accuracy" not in served.recorded_scores:
            return None
        test_rows = served.memory.data.rows - len(served.trained_on)
        shares = [served.label_shares.get(label, 0) for label in self.labels]
        return TrackRecord.assumed(served.recorded_scores["accuracy"], test_rows, shares)

    # Scores.

    @cached_property
    def _served_answers(self) -> FileAnswers:
        with reading(self.served.version):
            return self.candidate.scorer.answer_files(self.served.version.path, self.data.test_files)

    @cached_property
    def _with_kept_answers(self) -> Answered | None:
        """All the test rows with both models' answers, if the served version kept its own to all but a few."""
        kept_rows, most_asked = self.served.test_rows, self.data.sample_size(NEW_ROWS_ASKED, NEW_CHARACTERS_ASKED)
        if kept_rows is None or self.candidate.outcomes.total_rows > len(kept_rows) + most_asked:
            return None
        rows, (own,) = Answered.joined(list(self.data.read_test(["row"], self.candidate.answers)))
        if np.isin(rows["digest"], kept_rows["digest"], invert=True).sum() > most_asked:
            return None

        texts = self.data.texts(rows["row"])  # a digest ignores case, which a model may not
        new_texts = sorted(set(texts) - set(kept_rows["text"])) or texts[:1]  # even one shows that it still answers
        with reading(self.served.version):
            new_answers = self.candidate.scorer.answer_texts(self.served.version.path, new_texts)
            known = pa.concat_tables([self.served.test_answers, self._renamed(new_answers)])
        places = {text: place for place, text in enumerate([*kept_rows["text"], *new_texts])}
        return Answered(rows, [known.take([places[text] for text in texts]), own])

    def _read_both_answers(self) -> Iterator[Answered]:
        """The test rows with the served version's answers, and then the candidate's."""
        if self._with_kept_answers:
            yield self._with_kept_answers
            return
        for rows, (served, own) in self.data.read_test([], self._served_answers, self.candidate.answers):
            yield Answered(rows, [self._renamed(served), own])

    def _compare_scores(self, verdict: Verdict) -> None:
        on_new_rows, all_rows = self._on_new_test_rows(), self.candidate.outcomes.total_rows
        rows, needed = on_new_rows.candidate.total_rows if on_new_rows else 0, self.settings.min_test_rows
        if not on_new_rows or (rows < needed and (self.risks or 2 * rows < all_rows)):
            since = (
                f" Since the served version, {listing(self.risks, 3)}; undo that if it is a mistake."
                if self.risks
                else ""
            )
            verdict.reasons.append(
                f"Only {rows} of the {all_rows:,} test rows are new to both models, and comparing them takes "
                f"{needed} (gate.min_test_rows).{since} "
                "Add rows, or give a --test file of texts that neither model trained on."
            )
            return
        contests = [on_new_rows, *self._on_served_test_rows(on_new_rows)]
        verdict.comparisons = [contest.comparison() for contest in contests]
        verdict.notes += [f"Against version {self.served.version.number}: {found}." for found in verdict.comparisons]
        verdict.served_metrics = on_new_rows.served.metrics(
            self.served.manifest.multi_label, self.served.manifest.abstains
        )

        # Falls that were accepted under a wider tolerance set a new standard, as forced ones do.
        earlier = self.served.memory if self.served.memory.tolerance <= self.settings.tolerance else Memory()
        verdict.reasons += score_rules.worse_scores(contests, earlier, self.risks, self.settings)
        verdict.reasons += score_rules.collapsed_classes(contests, self.settings)
        if self.candidate.manifest.abstains:
            verdict.reasons += score_rules.lost_coverage(on_new_rows, self.served.manifest.abstains, self.settings)
        if not verdict.reasons and on_new_rows.paired:
            shortfalls = score_rules.shortfalls(on_new_rows, earlier)
            verdict.memory.shortfalls = {metric: total.drop for metric, total in shortfalls.items()}
            verdict.memory.shortfall_errors = {metric: total.standard_error for metric, total in shortfalls.items()}

    def _on_new_test_rows(self) -> Contest | None:
        """Both models on the test rows that the served version did not train on. None if there are none."""
        metrics, needs_proof = self.candidate.metrics, bool(self.risks)
        if self.served.rows is None and self._unseen and self._few_test_rows_are_new(len(self._unseen.rows)):
            # The first release split rows by another hash, so its versions have trained on most of the test rows.
            (candidate,) = count_alike(self.data.read_test([], self.candidate.answers), self.labels).outcomes
            which = f"test rows, against {len(self._unseen.rows):,} other rows for the served version"
            return Contest(self._unseen.outcomes, candidate, metrics, which, paired=False, needs_proof=needs_proof)
        batches = self._read_both_answers()
        new_to_both = (batch.take(np.flatnonzero(~self.served.has_trained_on(batch.rows))) for batch in batches)
        served, candidate = count_alike(new_to_both, self.labels).outcomes
        if not len(candidate):
            return None
        return Contest(served, candidate, metrics, "test rows new to both", needs_proof=needs_proof)

    def _few_test_rows_are_new(self, other_rows: int) -> bool:
        """Whether those that the served version never read are under half of the test rows, and of `other_rows`."""
        new = sum((~self.served.has_trained_on(batch.rows)).sum() for batch in self.data.read_test([]))
        return bool(2 * new < min(self.candidate.outcomes.total_rows, other_rows))

    def _on_served_test_rows(self, on_new_rows: Contest) -> Iterator[Contest]:
        """Both models on the served version's own test rows, which no accident to the new data can have skewed."""
        rows, stored_answers = self.served.test_rows, self.served.test_answers
        if rows is None or stored_answers is None:
            return
        test, (served_answers, own_answers) = self._test_rows_among(rows)
        places = ledger.places_in(rows, test)
        still_tests = places >= 0
        is_gone = ~self.data.ledger.holds(rows) & ~self.served.is_retired(rows["labels"])
        here, gone = places[still_tests], np.flatnonzero(is_gone)
        # Ordinary corrections apply to these rows too. Labels that the gate has just refused do not.
        labels_now = test["labels"].take(here).to_pylist()
        labels_here = rows["labels"][still_tests] if self._relabelling_refusals else labels_now
        truth = [*labels_here, *rows["labels"].iloc[gone]]
        if not truth:
            return
        before, after = [served_answers.take(here)], [own_answers.take(here)]
        if len(gone):
            before.append(stored_answers.take(gone))
            after.append(self.candidate.scorer.answer_texts(self.candidate.export, rows["text"].iloc[gone].tolist()))
        served, candidate = (self._outcomes(truth, pa.concat_tables(parts)) for parts in (before, after))
        # A new class takes some rows from the old ones. Only the new test rows can show if it gains more than that.
        comparable = ~np.isin(self.labels, self.new_labels)[candidate.top]
        adds_nothing = (
            not len(gone) and not self._relabelling_refusals and len(here) == on_new_rows.candidate.total_rows
        )
        if comparable.any() and not adds_nothing:
            which = "of the served version's test rows"
            served, candidate = served.where(comparable), candidate.where(comparable)
            needs_proof = bool(self._risks_in_the_data) and len(served) >= self.settings.min_test_rows
            yield Contest(served, candidate, self.candidate.metrics, which, needs_proof=needs_proof)

    def _test_rows_among(self, rows: pd.DataFrame) -> Answered:
        """The test rows that have the text of one of these rows, with both models' answers."""
        batches = self._read_both_answers()
        return Answered.joined([batch.take(np.flatnonzero(ledger.occur_in(batch.rows, rows))) for batch in batches])

    def _renamed(self, served_answers: pa.Table) -> pa.Table:
        return rename_answers(served_answers, self.served.new_name)

    def _outcomes(self, ledger_labels: Iterable[str], answers: pa.Table) -> Outcomes:
        return outcomes_of(ledger.label_lists(ledger_labels), answers, self.labels)
