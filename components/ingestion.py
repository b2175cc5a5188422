"""What the two ingest components share: their artifacts, and running jobs in Beam.

A runner wraps or loses a worker's exception, so an InputError travels down the pipeline as a value,
and reaches the driver in a file.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx.components.util import examples_utils
from tfx.proto import example_gen_pb2
from tfx.types import Artifact, artifact_utils

from ..config import progress
from ..config.errors import InputError
from ..formats import storage
from ..formats.rows import Part

TASK_BYTES = 32 << 20
"""How much input one worker reads at a time."""
_TASK_FILES = 5000


def describe_outputs(examples: Artifact, schema: Artifact, splits: Iterable[str]) -> None:
    examples.split_names = artifact_utils.encode_split_names(list(splits))
    examples_utils.set_payload_format(examples, example_gen_pb2.PayloadFormat.FORMAT_PARQUET)
    examples_utils.set_file_format(examples, example_gen_pb2.FileFormat.Name(example_gen_pb2.FILE_FORMAT_PARQUET))
    text = schema_pb2.Feature(name="text", type=schema_pb2.BYTES, presence={"min_fraction": 1}, shape={})
    with storage.create_file(f"{schema.uri}/schema.pbtxt") as file:
        file.write(str(schema_pb2.Schema(feature=[text])).encode())


def scratch_folder(examples_uri: str) -> str:
    return f"{examples_uri}/scratch"


def read_in_tasks(pipeline: beam.Pipeline, sources: dict[int, list[Part]], read: Callable) -> beam.PCollection:
    """One list, in input order, of `read(key, parts)` for each task. A key is the source's key, then a position."""
    groups = [((key, index), group) for key, parts in sources.items() for index, group in enumerate(_group(parts))]
    tasks = pipeline | "List files" >> beam.Create(groups) | "Cut large files" >> beam.FlatMap(_cut, TASK_BYTES)
    return _work(tasks, "Read", read)


def then(results: beam.PCollection, name: str, decide: Callable, *earlier: beam.PCollection) -> beam.PCollection:
    """`decide(results, *earlier)`, once."""
    return results | name >> beam.Map(lambda *values: _attempt(decide, *values), *map(beam.pvalue.AsSingleton, earlier))


def for_each(plan: beam.PCollection, name: str, count: Callable, work: Callable) -> beam.PCollection:
    """One list of `work(index, plan)` for each index below `count(plan)`."""

    def number(value: Any) -> list[tuple[int, None]]:
        return [] if isinstance(value, InputError) else [(index, None) for index in range(count(value))]

    jobs = plan | f"{name}: list" >> beam.FlatMap(number)
    return _work(jobs, name, lambda index, _, value: work(index, value), beam.pvalue.AsSingleton(plan))


def run(pipeline: beam.Pipeline, last: beam.PCollection, examples_uri: str) -> None:
    """Run to the end, and raise the first InputError that a worker met."""
    outcome = f"{scratch_folder(examples_uri)}/outcome.json"

    def record(result: object) -> None:
        with storage.create_file(outcome) as file:
            file.write(json.dumps(result.message if isinstance(result, InputError) else None).encode())

    last | "Record the outcome" >> beam.Map(record)
    try:
        pipeline.run().wait_until_finish()
        with storage.open_file(outcome) as file:
            message = json.load(file)
    finally:
        storage.delete_folder(scratch_folder(examples_uri))
    if message:
        raise InputError(message)


def _group(parts: list[Part]) -> Iterator[list[Part]]:
    """Small files together, and each large one alone."""
    group: list[Part] = []
    size = 0
    for part in parts:
        if group and (size + part.table.file.size > TASK_BYTES or len(group) == _TASK_FILES):
            yield group
            group, size = [], 0
        group.append(part)
        size += part.table.file.size
    if group:
        yield group


def _cut(group: Any, size: int) -> list[Any]:
    key, parts = group
    tasks = _attempt(lambda: [[piece] for piece in parts[0].cut(size)] if len(parts) == 1 else [parts])
    progress.advance(0.05, "reading")
    return [((*key, index), task) for index, task in enumerate([tasks] if isinstance(tasks, InputError) else tasks)]


def _work(jobs: beam.PCollection, name: str, work: Callable, *side_inputs: Any) -> beam.PCollection:
    def do(job: tuple[Any, Any], *values: Any) -> tuple[Any, Any]:
        return job[0], _attempt(work, *job, *values)

    def in_order(pairs: list[tuple[Any, Any]]) -> Any:
        return _attempt(lambda *results: list(results), *(result for _, result in sorted(pairs, key=lambda p: p[0])))

    return (
        jobs
        | f"{name}: spread" >> beam.Reshuffle()
        | name >> beam.Map(do, *side_inputs)
        | f"{name}: gather" >> beam.combiners.ToList()
        | f"{name}: order" >> beam.Map(in_order)
    )


def _attempt(function: Callable, *arguments: Any) -> Any:
    """The function's result, or the InputError that it raises or is given."""
    try:
        failed = next((argument for argument in arguments if isinstance(argument, InputError)), None)
        return failed or function(*arguments)
    except InputError as error:
        return InputError(error.message)
