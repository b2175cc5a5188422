"""What `textmill kubeflow compile` writes, and the files beside it in kubeflow/."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from google.protobuf import json_format
from hypothesis import given
from hypothesis import strategies as st
from kfp.kubernetes.kubernetes_executor_config_pb2 import KubernetesExecutorConfig
from kfp.pipeline_spec.pipeline_spec_pb2 import PipelineDeploymentConfig, PipelineSpec, PlatformSpec

from textmill.config.errors import InputError
from textmill.kubeflow import cron, placement
from textmill.pipeline import make_job

FOLDER = Path(__file__).parents[2] / "kubeflow"
CLASSIFIER = ["classifier-trainer", "evaluator", "pusher"]
WORD2VEC = ["corpus-ingest", "corpus-transform", "word2vec-trainer"]


@pytest.mark.parametrize(
    ("arguments", "steps", "parameters"),
    [
        (["--embed"], [*WORD2VEC, "evaluator", "pusher"], {}),
        (["--corpus", "s3://b/c"], ["text-ingest", "transform", *WORD2VEC, *CLASSIFIER], {"corpus": "s3://b/c"}),
        (
            ["--vectors", "glove.txt", "--test", "t.csv", "--model", "theirs.models:build"],
            ["text-ingest", "transform", "vector-ingest", *CLASSIFIER],
            {"vectors": "/textmill/glove.txt", "test": "/textmill/t.csv"},
        ),
    ],
)
def test_the_spec_is_valid_and_chains_the_graph(textmill, pipeline_run, tmp_path, arguments, steps, parameters):
    assert textmill("kubeflow", "compile", "data", "--out", "ws", *arguments).status == 0
    assert [file.name for file in tmp_path.iterdir()] == ["pipeline.yaml"]
    spec, platform = yaml.safe_load_all(Path("pipeline.yaml").read_text())
    assert json_format.ParseDict(spec, PipelineSpec()).schema_version == "2.1.0"
    json_format.ParseDict(spec["deploymentSpec"], PipelineDeploymentConfig())
    json_format.ParseDict(platform, PlatformSpec())

    run = pipeline_run(tmp_path / "pipeline.yaml")
    assert run.order == ["check-paths", *steps, "check-data", "check-verdict"]
    assert [run.tasks[name]["dependentTasks"] for name in run.order[1:]] == [[name] for name in run.order[:-1]]
    assert run.parameters == {"data": "/textmill/data", "out": "/textmill/ws", **parameters}
    assert not any(task["cachingOptions"].get("enableCache") for task in run.tasks.values())
    for name in run.order:
        (mount,) = json_format.ParseDict(run.pods[f"exec-{name}"], KubernetesExecutorConfig()).pvc_mount
        assert (mount.constant, mount.mount_path) == ("textmill", "/textmill")


def test_settings_reach_the_pods_and_the_token_does_not(textmill, pipeline_run, tmp_path):
    settings = {"image": "registry.example/mill:3", "cpu": "3500m", "memory": "5Gi", "gpus": 2, "retries": 4}
    settings |= {"volume": "texts", "image_pull_secret": "pull", "secrets": {"KEY": "store/key"}, "token": "s3cr3t"}
    Path("settings.yaml").write_text(yaml.safe_dump({"kubeflow": settings}))
    ended = textmill("kubeflow", "compile", "/data/a.csv", "--out", "/mnt/v/ws", "--config", "settings.yaml")
    assert "/data/a.csv is not on the volume at /mnt/v" in ended.err
    assert "s3cr3t" not in Path("pipeline.yaml").read_text() + ended.out + ended.err

    run = pipeline_run(tmp_path / "pipeline.yaml")
    containers = {name: one["container"] for name, one in run.spec["deploymentSpec"]["executors"].items()}
    assert {container["image"] for container in containers.values()} == {"registry.example/mill:3"}
    assert [name for name, one in containers.items() if "accelerator" in one["resources"]] == [
        "exec-classifier-trainer"
    ]
    resources, pod = containers["exec-classifier-trainer"]["resources"], run.pods["exec-classifier-trainer"]
    assert (resources["resourceCpuLimit"], resources["resourceMemoryRequest"]) == ("3500m", "5Gi")
    assert resources["accelerator"].items() >= {"resourceType": "nvidia.com/gpu", "resourceCount": "2"}.items()
    assert run.tasks["classifier-trainer"]["retryPolicy"]["maxRetryCount"] == 4
    assert (pod["pvcMount"][0]["constant"], pod["imagePullSecret"][0]["secretName"]) == ("texts", "pull")
    assert pod["secretAsEnv"][0]["keyToEnv"] == [{"envVar": "KEY", "secretKey": "key"}]
    assert "optional" not in pod["secretAsEnv"][0]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--out", "s3://bucket/ws"], "runtime.artifact_root"),
        (["--out", "../ws"], "not on the volume"),
        (["--test", "$(HOME).csv"], "would replace"),
        (["--embed", "--model", "cnn"], "Leave out --model"),
        (["--model", "ngram", "--vectors", "v.txt"], "uses no word vectors"),
        (["--set", "runtime.beam_args=[--runner=X, --s3_secret_access_key, s3cr3t]"], "Item 3 of runtime.beam_args"),
        (["--set", "runtime.beam_args=['--flink_master=http://me:s3cr3t@flink']"], "kubeflow.secrets"),
        (["--set", "runtime.artifact_root=s3://me:s3cr3t@bucket"], "environment variables"),
        (["--set", "kubeflow.host=https://me:s3cr3t@host"], "kubeflow.token"),
        (["--set", "kubeflow.secrets={KEY: s3cr3t}"], "never the value"),
        (["--set", "kubeflow.memory=lots"], "kubeflow.memory"),
    ],
)
def test_mistakes_are_named_and_credentials_are_not(textmill, tmp_path, arguments, advice):
    out = [] if "--out" in arguments else ["--out", "ws"]
    ended = textmill("kubeflow", "compile", "data.csv", *out, *arguments)
    assert (ended.status, advice in ended.err, "s3cr3t" in ended.err) == (2, True, False), ended.err
    assert not list(tmp_path.iterdir())


@given(st.lists(st.sampled_from(["{", "{{", "}}", "$", "$(HOME)", "{{$}}", "\\", '"', "é", "\n", "a"])).map("".join))
def test_any_setting_reaches_the_pod_as_it_was_typed(text):
    job = placement.place(make_job("train", "ws", {"data.label_column": text, "gate.floors": []}, data="a.csv"))
    encoded = placement.encode(job)
    assert not re.search(r"\{\{|\$", encoded)
    assert placement.decode(encoded, placement.parameters(job)) == job


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("0 3 * * *", "0 0 3 * * *"),
        (" */15  9-17 * JAN,jul Mon-Fri", "0 */15 9-17 * jan,jul mon-fri"),
        ("0 0 * * 5-7", "0 0 0 * * 0,5,6"),
        ("0 0 29 2 *", "0 0 0 29 2 *"),
        ("@daily", "0 0 0 * * *"),
    ],
)
def test_cron_gains_its_seconds(line, expected):
    assert cron.to_kubeflow(line) == expected


@pytest.mark.parametrize("line", ["0 0 3 * * *", "nightly", "60 * * * *", "0 5-3 * * *", "*/0 * * * *", "0 0 30 2 *"])
def test_a_wrong_cron_line_is_refused(line):
    with pytest.raises(InputError, match="--cron"):
        cron.to_kubeflow(line)


def test_help_loads_neither_kfp_nor_tensorflow():
    code = "import sys, textmill.cli.main; print([m for m in ('kfp', 'tensorflow', 'apache_beam') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, check=True).stdout.strip() == b"[]"


def test_the_image_gets_every_folder_and_the_locked_beam():
    root = FOLDER.parent
    allowed = [line[1:] for line in (root / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    folders = {file.parent.name for file in root.glob("*/__init__.py")} - {"tests", "benchmarks"}
    assert {f"{folder}/**/*.py" for folder in folders} <= set(allowed)
    (beam,) = re.findall(r"^apache-beam==(\S+)", (root / "requirements.lock").read_text(), re.MULTILINE)
    assert f"_sdk:{beam} " in (FOLDER / "Dockerfile").read_text()


def test_only_dataflows_workers_run_as_root():
    users = {}
    for stage in (FOLDER / "Dockerfile").read_text().split("\nFROM ")[1:]:
        *_, base, _, name = stage.partition("\n")[0].split()
        users[name] = [users.get(base, "0:0"), *re.findall(r"^USER (\S+)", stage, re.MULTILINE)][-1]
    assert [users[name] for name in ("pipeline", "beam-worker", "dataflow-worker")] == ["1000:1000", "1000:1000", "0:0"]


@pytest.mark.parametrize(
    ("found", "is_changed"), [("0:755", True), ("0:2775", True), ("0:777", False), ("1000:700", False)]
)
def test_a_volume_is_given_to_the_pods_user_unless_that_can_write_there(tmp_path, found, is_changed):
    for name, script in (("stat", f"echo {found}"), ("chown", 'echo "$@"')):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    job = yaml.safe_load((FOLDER / "manifests/volume-owner.yaml").read_text())
    (container,) = job["spec"]["template"]["spec"]["containers"]
    said = subprocess.check_output(container["command"], cwd=tmp_path, env={"PATH": f"{tmp_path}:{os.defpath}"})
    assert said == (b"1000:1000 .\n" if is_changed else b"")


@pytest.mark.skipif(not shutil.which("kubectl"), reason="needs kubectl, which conda-forge has as kubernetes-client")
def test_the_manifests_build_and_serve_what_the_pipeline_publishes(textmill):
    built = subprocess.run(["kubectl", "kustomize", FOLDER / "manifests"], capture_output=True, check=True).stdout
    objects = {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(built)}
    deployment = objects["Deployment", "textmill-serving"]["spec"]["template"]
    (server,), (volume,) = deployment["spec"]["containers"], deployment["spec"]["volumes"]
    assert ("PersistentVolumeClaim", volume["persistentVolumeClaim"]["claimName"]) in objects
    assert objects["Service", "textmill-serving"]["spec"]["selector"] == deployment["metadata"]["labels"]

    compiled = json.loads(textmill("kubeflow", "compile", "data.csv", "--out", "workspace", "--json").out)
    on_volume = Path(compiled["parameters"]["out"]).relative_to("/textmill") / "serving" / "classifier"
    assert f"--model_base_path={server['volumeMounts'][0]['mountPath'] / on_volume}" in server["args"]
    assert server["readinessProbe"]["httpGet"]["path"] == "/v1/models/classifier"
    assert {"startupProbe", "livenessProbe"} <= set(server)
