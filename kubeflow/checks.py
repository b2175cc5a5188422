"""The light tasks around the steps.

Kubeflow's API says which task failed, but not its exit status. So each ending of a local run has a task that fails.
"""

PATHS, DATA, VERDICT = "check_paths", "check_data", "check_verdict"
EXIT_STATUS = {PATHS: 2, DATA: 2, VERDICT: 3}
MEANING = {
    PATHS: "A path or a setting is wrong, or another run has the workspace.",
    DATA: "A step found a problem in the data or the settings.",
    VERDICT: "Refused by the gate. The served version is unchanged.",
}


def task_name(step: str) -> str:
    """Argo takes no underscores."""
    return step.replace("_", "-")
