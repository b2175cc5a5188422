"""What the two ingest components share: their artifacts, and running passes over the data in Beam.

Only plans, names and counts go through Beam. A runner wraps or loses a worker's exception, so an InputError
travels down the pipeline as a value, and reaches the driver in a file.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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
_THREADS = 2
"""For the few jobs of small data. Each holds a range in memory."""

Numbered = tuple[int, Any]
"""A job or its result, after the job's index."""
CountedJob = tuple[int, Any]
"""A job, after the number of jobs in its pass."""


class ReadTask(NamedTuple):
    """What one worker reads: several small files, or a piece of a large one."""

    source: int
    """The key of its source in the `sources` that `run` was given."""
    parts: list[Part]


class Pass(NamedTuple):
    """One parallel step over the data.

    Workers run `work(index, job)` for each job. One of them then runs `conclude(results)`, which gives the next
    pass's jobs.
    """

    name: str
    work: Callable[[int, Any], Any]
    conclude: Callable[[list], Sequence | None]


def describe_outputs(examples: Artifact, schema: Artifact, splits: Iterable[str]) -> None:
    """Tell TFX the splits and the format of the examples, and write their schema."""
    examples.split_names = artifact_utils.encode_split_names(list(splits))
    examples_utils.set_payload_format(examples, example_gen_pb2.PayloadFormat.FORMAT_PARQUET)
    examples_utils.set_file_format(examples, example_gen_pb2.FileFormat.Name(example_gen_pb2.FILE_FORMAT_PARQUET))
    text = schema_pb2.Feature(name="text", type=schema_pb2.BYTES, presence={"min_fraction": 1}, shape={})
    with storage.create_file(f"{schema.uri}/schema.pbtxt") as file:
        file.write(str(schema_pb2.Schema(feature=[text])).encode())


def scratch_folder(examples_uri: str) -> str:
    return f"{examples_uri}/scratch"


def run(pipeline: beam.Pipeline, sources: dict[int, list[Part]], passes: list[Pass], examples_uri: str) -> None:
    """Run the passes in turn, and raise the first InputError that a worker met. The first pass's jobs are ReadTasks."""
    tasks = [ReadTask(source, group) for source, parts in sources.items() for group in _group_small_files(parts)]
    if any(task.parts[0].table.file.size > TASK_BYTES for task in tasks):
        cutting = Pass("cutting large files", _cut_large_file, lambda cuts: [task for cut in cuts for task in cut])
        passes = [cutting, *passes]
    outcome = f"{scratch_folder(examples_uri)}/outcome.json"

    if sum(part.table.file.size for task in tasks for part in task.parts) <= TASK_BYTES:
        _add_one_stage(pipeline, tasks, passes, outcome)
    else:
        _add_parallel_stages(pipeline, tasks, passes, outcome)
    try:
        pipeline.run().wait_until_finish()
        with storage.open_file(outcome) as file:
            message = json.load(file)
    finally:
        storage.delete_folder(scratch_folder(examples_uri))
    if message:
        raise InputError(message)


def _add_one_stage(pipeline: beam.Pipeline, tasks: list[ReadTask], passes: list[Pass], outcome: str) -> None:
    """Have one worker run every pass. For small data, setting up a stage for each takes as long as the work."""

    def run_all(_: bytes) -> None:
        jobs = _numbered(tasks)
        with ThreadPoolExecutor(_THREADS) as pool:
            for position in range(len(passes)):
                started = [pool.submit(_work, index, job, passes, position) for index, job in jobs]
                jobs = _conclude([work.result() for work in started], passes, position, outcome)

    pipeline | beam.Impulse() | "Run the passes" >> beam.Map(run_all)


def _add_parallel_stages(pipeline: beam.Pipeline, tasks: list[ReadTask], passes: list[Pass], outcome: str) -> None:
    """Spread each pass's jobs over the workers, and gather their results on one."""

    def work(spread: tuple[int, Iterable[CountedJob]], position: int) -> tuple[int, Numbered]:
        index, (job,) = spread
        return 0, _work(index, job, passes, position)  # one key, so that one worker gathers all the results

    def conclude(gathered: tuple[int, Iterable[Numbered]], position: int) -> list[Numbered]:
        return _conclude(gathered[1], passes, position, outcome)

    jobs = pipeline | beam.Impulse() | "List files" >> beam.FlatMap(lambda _: _numbered(tasks))
    for position, step in enumerate(passes):
        jobs = (
            jobs
            | f"Spread: {step.name}" >> beam.GroupByKey()
            | f"Work: {step.name}" >> beam.Map(work, position)
            | f"Gather: {step.name}" >> beam.GroupByKey()
            | f"Conclude: {step.name}" >> beam.FlatMap(conclude, position)
        )


def _work(index: int, counted_job: CountedJob, passes: list[Pass], position: int) -> Numbered:
    """Run one job of the pass at `position`."""
    job_count, job = counted_job
    progress.advance((position + index / job_count) / len(passes), passes[position].name)
    return index, _attempt(passes[position].work, index, job, inputs=[job])


def _conclude(numbered_results: Iterable[Numbered], passes: list[Pass], position: int, outcome: str) -> list[Numbered]:
    """End a pass, and give the next one's jobs. The last writes the error, or null, to the file `outcome`."""
    results = [result for _, result in sorted(numbered_results, key=lambda pair: pair[0])]
    jobs = _attempt(passes[position].conclude, results, inputs=results)
    if position + 1 < len(passes):
        return _numbered([jobs] if isinstance(jobs, InputError) else jobs)
    with storage.create_file(outcome) as file:
        file.write(json.dumps(jobs.message if isinstance(jobs, InputError) else None).encode())
    return []


def _numbered(jobs: Sequence) -> list[Numbered]:
    """Key each job by its index, so that Beam spreads the jobs, and add their count for the progress display."""
    return [(index, (len(jobs), job)) for index, job in enumerate(jobs)]


def _attempt(function: Callable, *arguments: Any, inputs: list) -> Any:
    """The function's result, or the first InputError that is among its inputs or that it raises."""
    if errors := [value for value in inputs if isinstance(value, InputError)]:
        return errors[0]
    try:
        return function(*arguments)
    except InputError as error:
        return InputError(error.message)


def _group_small_files(parts: list[Part]) -> Iterator[list[Part]]:
    """Gather small files into groups of up to TASK_BYTES. A large file is a group by itself."""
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


def _cut_large_file(_: int, task: ReadTask) -> list[ReadTask]:
    if len(task.parts) > 1:
        return [task]
    return [ReadTask(task.source, [piece]) for piece in task.parts[0].cut(TASK_BYTES)]
