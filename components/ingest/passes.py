"""What the two ingest components share: their artifacts, and running passes over the data in Beam.

Only plans, names and counts go through Beam. A runner wraps or loses a worker's exception, so an InputError
travels down the pipeline as a value, and reaches the driver in a file.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import apache_beam as beam
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx.components.util import examples_utils
from tfx.proto import example_gen_pb2
from tfx.types import Artifact, artifact_utils

from ...config import progress
from ...config.errors import InputError
from ...formats import storage
from ...formats.tables.rows import Part

TASK_BYTES = 32 << 20
"""How much input one worker reads at a time."""
_TASK_FILES = 5000


class ReadTask(NamedTuple):
    source: int
    parts: list[Part]


class Pass(NamedTuple):
    """Workers run `work(index, job)` for each job. `conclude(results)` then gives the next pass's jobs."""

    name: str
    work: Callable[[int, Any], Any]
    conclude: Callable[[list], Sequence | None]


def describe_outputs(examples: Artifact, schema: Artifact, splits: Iterable[str]) -> None:
    examples.split_names = artifact_utils.encode_split_names(list(splits))
    examples_utils.set_payload_format(examples, example_gen_pb2.PayloadFormat.FORMAT_PARQUET)
    examples_utils.set_file_format(examples, example_gen_pb2.FileFormat.Name(example_gen_pb2.FILE_FORMAT_PARQUET))
    text = schema_pb2.Feature(name="text", type=schema_pb2.BYTES, presence={"min_fraction": 1}, shape={})
    with storage.create_file(f"{schema.uri}/schema.pbtxt") as file:
        file.write(str(schema_pb2.Schema(feature=[text])).encode())


def scratch_folder(examples_uri: str) -> str:
    return f"{examples_uri}/scratch"


def run(pipeline: beam.Pipeline, sources: dict[int, list[Part]], passes: list[Pass], examples_uri: str) -> None:
    """Run the passes in turn, and raise the first InputError that a worker met. The first one's jobs are Tasks."""
    tasks = [ReadTask(source, group) for source, parts in sources.items() for group in _group(parts)]
    if any(task.parts[0].table.file.size > TASK_BYTES for task in tasks):
        passes = [Pass("cutting large files", _cut, lambda cuts: [task for cut in cuts for task in cut]), *passes]
    outcome = f"{scratch_folder(examples_uri)}/outcome.json"

    # Composites such as Reshuffle and CombineGlobally would take longer to set up than a small file takes to read.
    jobs = pipeline | beam.Impulse() | "List files" >> beam.FlatMap(lambda _: _number(tasks))
    for position, step in enumerate(passes):
        results = (
            jobs
            | f"Spread: {step.name}" >> beam.GroupByKey()
            | f"Work: {step.name}" >> beam.ParDo(_Work(step, position, len(passes)))
        )
        conclude = _Conclude(step, outcome if step is passes[-1] else None)
        jobs = results | f"Gather: {step.name}" >> beam.GroupByKey() | f"Conclude: {step.name}" >> beam.ParDo(conclude)
    try:
        pipeline.run().wait_until_finish()
        with storage.open_file(outcome) as file:
            message = json.load(file)
    finally:
        storage.delete_folder(scratch_folder(examples_uri))
    if message:
        raise InputError(message)


class _Work(beam.DoFn):
    def __init__(self, step: Pass, position: int, passes: int) -> None:
        self.step, self.position, self.passes = step, position, passes

    def process(self, element: Any) -> Iterator[tuple[int, Any]]:
        index, ((count, job),) = element
        progress.advance((self.position + index / count) / self.passes, self.step.name)
        yield 0, (index, _attempt(self.step.work, index, job, inputs=[job]))


class _Conclude(beam.DoFn):
    def __init__(self, step: Pass, outcome_path: str | None) -> None:
        self.step, self.outcome_path = step, outcome_path

    def process(self, element: Any) -> Iterator[tuple[int, Any]]:
        results = [result for _, result in sorted(element[1], key=lambda pair: pair[0])]
        jobs = _attempt(self.step.conclude, results, inputs=results)
        if self.outcome_path:
            with storage.create_file(self.outcome_path) as file:
                file.write(json.dumps(jobs.message if isinstance(jobs, InputError) else None).encode())
        else:
            yield from _number([jobs] if isinstance(jobs, InputError) else jobs)


def _number(jobs: Sequence) -> list[tuple[int, Any]]:
    return [(index, (len(jobs), job)) for index, job in enumerate(jobs)]


def _attempt(function: Callable, *arguments: Any, inputs: list) -> Any:
    """The function's result, or the first InputError that is among its inputs or that it raises."""
    try:
        return next((value for value in inputs if isinstance(value, InputError)), None) or function(*arguments)
    except InputError as error:
        return InputError(error.message)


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


def _cut(_: int, task: ReadTask) -> list[ReadTask]:
    if len(task.parts) > 1:
        return [task]
    return [ReadTask(task.source, [piece]) for piece in task.parts[0].cut(TASK_BYTES)]
