"""Stand-ins for a cluster: each task of a compiled pipeline runs as its own process, on a folder for a volume."""

import csv
import graphlib
import json
import os
import random
import subprocess
import sys
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import yaml

import warm_python
from textmill.cli.main import main
from textmill.pipeline.workspace.history import History
from textmill.pipeline.workspace.layout import Workspace

COLD_PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@dataclass
class Ended:
    status: int
    out: str
    err: str


@pytest.fixture
def textmill(monkeypatch, capfd, tmp_path):
    """The command, in this process so that TFX loads once."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["textmill", *map(str, arguments)])
        # kfp inspects every frame of the stack for each task that it compiles, and a new thread has few.
        with pytest.raises(SystemExit) as ended, ThreadPoolExecutor(1) as thread:
            thread.submit(main).result()
        return Ended(ended.value.code, *capfd.readouterr())

    return run


class PipelineRun:
    """Fills in placeholders as Kubeflow's driver and launcher do, and no others."""

    def __init__(self, file, **parameters):
        self.spec, platform = yaml.safe_load_all(Path(file).read_text())
        self.pods = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
        self.id, self.scratch = str(uuid.uuid4()), Path(tempfile.mkdtemp(dir=Path(file).parent))
        declared = self.spec["root"]["inputDefinitions"]["parameters"]
        assert set(parameters) <= set(declared)
        self.parameters = {name: one["defaultValue"] for name, one in declared.items()} | parameters
        self.tasks = self.spec["root"]["dag"]["tasks"]
        needs = {name: task.get("dependentTasks", []) for name, task in self.tasks.items()}
        self.order = list(graphlib.TopologicalSorter(needs).static_order())
        self.secrets, self.logs = {}, {}

    def _value(self, given):
        if "componentInputParameter" in given:
            return self.parameters[given["componentInputParameter"]]
        constant = given["runtimeValue"]["constant"]
        return self.id if constant == "{{$.pipeline_job_uuid}}" else constant

    def start(self, name, cold=False):
        """Start a task's pod: warm, or with `cold` the installed program, as in the image."""
        component = self.spec["components"][self.tasks[name]["componentRef"]["name"]]
        container = self.spec["deploymentSpec"]["executors"][component["executorLabel"]]["container"]
        inputs = {key: self._value(given) for key, given in self.tasks[name]["inputs"]["parameters"].items()}
        outputs = list(component.get("outputDefinitions", {}).get("artifacts", {}))
        uris = {key: {"artifacts": [{"uri": f"minio://mlpipeline/{self.id}/{name}/{key}"}]} for key in outputs}
        described = {"artifacts": uris, "outputFile": str(self.scratch / name / "output_metadata.json")}
        fills = {"{{$}}": json.dumps({"inputs": {"parameterValues": inputs}, "outputs": described})}
        fills |= {f"{{{{$.inputs.parameters['{key}']}}}}": value for key, value in inputs.items()}
        fills |= {f"{{{{$.outputs.artifacts['{key}'].path}}}}": str(self.scratch / name / key) for key in outputs}
        command = container["command"] + container["args"]
        for placeholder, value in fills.items():
            command = [word.replace(placeholder, value) for word in command]
        variables = {
            pair["envVar"]: self.secrets[secret["secretName"], pair["secretKey"]]
            for secret in self.pods[component["executorLabel"]].get("secretAsEnv", [])
            for pair in secret["keyToEnv"]
        }
        own = tempfile.mkdtemp(dir=self.scratch)
        environment = warm_python.environment() | variables | {"TMPDIR": own} | ({"PATH": COLD_PATH} if cold else {})
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=own, env=environment, text=True, **pipes)

    def task(self, name, cold=False):
        """Run a task, keep its log and return its exit status."""
        with self.start(name, cold) as pod:
            try:
                self.logs[name] = pod.communicate()[0]
            finally:
                pod.kill()
        return pod.returncode

    def run(self, names=None, cold=False):
        """The first task that fails and its exit status, or None."""
        return next(((name, status) for name in names or self.order if (status := self.task(name, cold))), None)

    @property
    def scores(self):
        from google.protobuf import json_format
        from kfp.pipeline_spec import pipeline_spec_pb2

        text = (self.scratch / "pusher" / "output_metadata.json").read_text()
        output = json_format.Parse(text, pipeline_spec_pb2.ExecutorOutput())
        return dict(output.artifacts["scores"].artifacts[0].metadata)

    @property
    def verdict(self):
        return (self.scratch / "pusher" / "verdict").read_text()


@pytest.fixture(scope="session")
def pipeline_run():
    return PipelineRun


@pytest.fixture(scope="session")
def write_reviews():
    """Made-up texts whose words give the label away about nine times in ten."""

    def write(path, rows, *, telling=True):
        chance, table = random.Random(0), [("text", "label")]
        for _ in range(rows):
            label = chance.choice(["good", "bad"])
            hint = label if telling and chance.random() < 0.9 else chance.choice(["good", "bad"])
            words = [f"{hint}{chance.choice('abcdef')}", *(f"w{chance.choice('abcdefgh') * 2}" for _ in range(6))]
            table.append((" ".join(words), label))
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(table)
        return path

    return write


@pytest.fixture(scope="session")
def assert_same_runs():
    """The latest runs of two workspaces have equal rows, splits, ids, vocabularies and verdicts, and close scores."""

    def facts(folder):
        run, found = History(Workspace(folder)).runs()[-1], {}
        for name, step in run.steps.items():
            for key, artifact in step.outputs.items():
                for file in sorted(Path(artifact.uri).glob("Split-*/*.parquet")):
                    found.setdefault((name, file.parent.name), []).extend(pq.read_table(file).to_pylist())
                if key == "transform_graph":
                    found[name, "vocabulary"] = Path(artifact.uri, "transform_fn/assets/word").read_bytes()
                if key == "vectors":
                    found[name, "vectors"] = [file.read_bytes() for file in sorted(Path(artifact.uri).rglob("*/*/*"))]
        return run, found

    def compare(one, other, scores=True):
        (run, found), (expected_run, expected) = facts(one), facts(other)
        assert len(expected) >= 3
        assert all(expected.values())
        assert found == expected
        if scores:
            assert (run.outcome, run.verdict.reasons) == (expected_run.outcome, expected_run.verdict.reasons)
            assert run.verdict.metrics == pytest.approx(expected_run.verdict.metrics, abs=0.03)

    return compare
