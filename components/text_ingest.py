"""TextIngest: labelled texts to shuffled train, validation and test splits in Parquet, with a profile."""

import json
from collections.abc import Sequence
from functools import partial

import apache_beam as beam
from tfx.dsl.component.experimental.annotations import BeamComponentParameter, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Examples, Schema

from ..config.sections.data import DataSettings
from ..formats.sources import catalogue_splits, is_catalogue, open_parts
from ..formats.splitting import SPLITS, TEST, TRAIN
from ..formats.tables.rows import Part
from .ingest import merging, passes
from .ingest.passes import Pass
from .ingest.plan import IngestRequest, make_plan
from .ingest.spill import Spill, spill_rows
from .ingest.survey import fit_splitter, survey_range
from .ingest.writing import write_profile, write_range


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
    served_labels: Parameter[str] = "[]",
    beam_pipeline: BeamComponentParameter[beam.Pipeline] = None,
) -> None:
    """Read, check and split labelled texts.

    `settings` is DataSettings as JSON. `keep_columns` is a JSON list of the user's columns to carry along, and
    `served_labels` a JSON list of labels whose spelling must stay. `fingerprint` is never read: it puts the content
    of the sources in the cache key.
    """
    data_settings = DataSettings.model_validate_json(settings)
    sources = catalogue_splits(data, data_settings) if is_catalogue(data) else {"train": data}
    given = {split: source for split, source in (("validation", validation), ("test", test)) if source}
    notes = [f"Took the {split} rows from {sources[split]}." for split in sources if split not in ("train", *given)]
    by_origin = {SPLITS.index(split): source for split, source in (sources | given).items()}
    request = IngestRequest(examples.uri, data_settings, by_origin, json.loads(served_labels or "[]"), notes)
    parts = {origin: _open_source(origin, request, json.loads(keep_columns or "[]")) for origin in by_origin}

    source_bytes = sum(part.table.file.size for source in parts.values() for part in source)
    passes.run(beam_pipeline, parts, _list_passes(request, merging.count_rounds(source_bytes)), examples.uri)
    passes.describe_outputs(examples, schema, SPLITS)


def _list_passes(request: IngestRequest, merging_rounds: int) -> list[Pass]:
    scratch = passes.scratch_folder(request.examples_uri)
    plan_rounds = [partial(merging.plan_round, f"{scratch}/round-{number}") for number in range(merging_rounds)]
    after_reading, *after_rounds = [*plan_rounds, merging.plan_ranges]

    def conclude_reading(spills: list[Spill]) -> Sequence:
        return after_reading([make_plan(request, spills), *(file for spill in spills for file in spill.files)])

    return [
        Pass("reading", partial(spill_rows, scratch, request.settings), conclude_reading),
        *(Pass(f"shuffling, round {number}", merging.merge, after) for number, after in enumerate(after_rounds, 1)),
        Pass("splitting", survey_range, fit_splitter),
        Pass("writing", write_range, write_profile),
    ]


def _open_source(origin: int, request: IngestRequest, keep_columns: list[str]) -> list[Part]:
    """Open one source, and require of it only the columns that matter for the rows that it gives."""
    settings = request.settings
    required: dict[str, str] = {}
    optional: dict[str, str] = {}
    if origin == TRAIN:
        named = {"group": settings.group_column, "time": settings.time_column, "weight": settings.weight_column}
        required = {role: column for role, column in named.items() if column}
    elif settings.weight_column:
        optional = {"weight": settings.weight_column}
    gives_test_rows = origin == (TEST if TEST in request.sources else TRAIN)
    (required if gives_test_rows else optional).update({f"column:{name}": name for name in keep_columns})
    source = request.sources[origin]
    return list(open_parts(source, settings, request.notes, labelled=True, required=required, optional=optional))
