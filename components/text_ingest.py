"""TextIngest: labelled texts to shuffled train, validation and test splits in Parquet, with a profile."""

import json
from functools import partial

import apache_beam as beam
from tfx.dsl.component.experimental.annotations import BeamComponentParameter, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Examples, Schema

from ..config.sections.data import DataSettings
from ..formats.sources import catalogue_splits, is_catalogue, open_parts
from ..formats.splitting import SPLITS, TEST, TRAIN
from ..formats.tables.rows import Part
from .ingest import passes
from .ingest.passes import Pass
from .ingest.spill import spill_rows
from .ingest.splits import SplitPlan, fit_splitter, plan_ranges, survey_range, write_profile, write_range


@component(use_beam=True)
def TextIngest(
    examples: OutputArtifact[Examples],
    schema: OutputArtifact[Schema],
    data: Parameter[str],
    settings: Parameter[str],
    fingerprint: Parameter[str],
    test: Parameter[str] = "",
    validation: Parameter[str] = "",
    keep_columns: Parameter[str] = "[]",
    beam_pipeline: BeamComponentParameter[beam.Pipeline] = None,
) -> None:
    """`settings` is DataSettings as JSON, and `keep_columns` a JSON list of the user's columns to carry along.

    `fingerprint` only puts the content of the sources in the cache key.
    """
    options = DataSettings.model_validate_json(settings)
    named = catalogue_splits(data, options) if is_catalogue(data) else {"train": data}
    given = {split: source for split, source in (("validation", validation), ("test", test)) if source}
    notes = [f"Took the {split} rows from {named[split]}." for split in named if split not in ("train", *given)]
    named |= given
    plan = SplitPlan(examples.uri, options, {SPLITS.index(split): source for split, source in named.items()}, notes)
    parts = {origin: _open(origin, plan, json.loads(keep_columns or "[]")) for origin in plan.sources}

    scratch = passes.scratch_folder(examples.uri)
    steps = [
        Pass("reading", partial(spill_rows, scratch, options), partial(plan_ranges, plan)),
        Pass("splitting", survey_range, fit_splitter),
        Pass("writing", write_range, write_profile),
    ]
    passes.run(beam_pipeline, parts, steps, examples.uri)
    passes.describe_outputs(examples, schema, SPLITS)


def _open(origin: int, plan: SplitPlan, keep_columns: list[str]) -> list[Part]:
    """A source must have only the columns that matter for the rows that it gives."""
    settings = plan.settings
    kept = {f"column:{name}": name for name in keep_columns}
    own = {"group": settings.group_column, "time": settings.time_column, "weight": settings.weight_column}
    required = {key: name for key, name in own.items() if name and origin == TRAIN}
    optional = {key: name for key, name in own.items() if name and key == "weight" and origin != TRAIN}
    gives_test_rows = origin == (TEST if TEST in plan.sources else TRAIN)
    (required if gives_test_rows else optional).update(kept)
    source = plan.sources[origin]
    return list(open_parts(source, settings, plan.notes, labelled=True, required=required, optional=optional))
