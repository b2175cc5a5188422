"""What follows a run's last step."""

from pathlib import Path

from ...components.io.hyperparameters import read_winner
from ...config.job import Job
from ..analysis.report import write_report
from ..beam_options import shared_folder
from ..best_settings import write_best_settings
from ..result import Result
from ..workspace import privacy
from ..workspace.clean import clean
from ..workspace.history import History
from ..workspace.layout import Workspace


def finish(job: Job, run_id: str) -> Result:
    """Gather the result of a run whose steps are done, write its report, and clean up if the settings ask."""
    workspace = Workspace(job.out)
    run = History(workspace).run(run_id)
    result = Result.of(run, workspace)
    with privacy.creating_restricted_files(workspace):
        write_report(run, result, workspace, with_texts=job.settings.report.texts)
        if tuner := run.steps.get("tuner"):
            write_best_settings(job, read_winner(Path(tuner.outputs["best_hyperparameters"].uri)), run_id)
    if keep := job.settings.runtime.keep_runs:
        clean(workspace, keep)
    # The new files get the modes of their folders, so that they stay private if they are copied out.
    privacy.restrict_workspace(workspace)
    if shared := shared_folder(workspace, job.settings.runtime.artifact_root):
        privacy.restrict(shared)
    return result
