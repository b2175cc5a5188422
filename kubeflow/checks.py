"""The three check tasks that stand before and after a pipeline's steps.

Kubeflow's API says which task failed, but not its exit status. So bad paths, bad data and a refused model each fail
a task of their own, from whose name `textmill kubeflow run` gets the exit status that a local run would have.
"""

PATHS, DATA, VERDICT = "check_paths", "check_data", "check_verdict"
EXIT_STATUS = {PATHS: 2, DATA: 2, VERDICT: 3}
MEANING = {
    PATHS: "A path or a setting is wrong, or another run has the workspace.",
    DATA: "A step found a problem in the data or the settings.",
    VERDICT: "Refused by the gate. The served version is unchanged.",
}


def task_name(step: str) -> str:
    """A step's name as Kubeflow shows it. Argo, which runs the tasks, allows no underscores."""
    return step.replace("_", "-")
