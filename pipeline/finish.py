"""What follows a run's last step."""

from ..config.job import Job
from .clean import clean
from .history import History
from .report import write_report
from .result import Result
from .workspace import Workspace


def finish(job: Job, run_id: str) -> Result:
    workspace = Workspace(job.out)
    run = History(workspace).run(run_id)
    result = Result.of(run, workspace)
    write_report(run, result, workspace)
    if keep := job.settings.runtime.keep_runs:
        clean(workspace, keep)
    return result
