"""The manifests on a real Kubernetes API server, and compiled pipelines in the schemas of the oldest Kubeflow.

The server has no nodes, so it checks, admits and stores objects, but runs no pod.
"""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from waiting import wait_until

PROGRAMS = Path(sys.prefix) / "kubernetes/bin"
MANIFESTS = Path(__file__).parents[3] / "kubeflow/manifests"
ETCD, ETCD_PEERS, PORT, TOKEN = "http://127.0.0.1:2379", "http://127.0.0.1:2380", 6443, "a-token-of-ours"
PARSE_STRICTLY = """
import sys, yaml
from google.protobuf.json_format import ParseDict
from kfp.kubernetes.kubernetes_executor_config_pb2 import KubernetesExecutorConfig
from kfp.pipeline_spec.pipeline_spec_pb2 import PipelineDeploymentConfig, PipelineSpec, PlatformSpec

spec, platform = yaml.safe_load_all(sys.stdin)
ParseDict(spec, PipelineSpec())
ParseDict(spec["deploymentSpec"], PipelineDeploymentConfig())
ParseDict(platform, PlatformSpec())
for pod in platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"].values():
    ParseDict(pod, KubernetesExecutorConfig())
"""


def write_key(path):
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    path.write_bytes(key.private_bytes(*form))
    return path


@pytest.fixture(scope="module")
def kubectl(own_network, tmp_path_factory):
    """Runs kubectl against a server of our own, once that is ready."""
    folder = tmp_path_factory.mktemp("kubernetes")
    key, log = write_key(folder / "key.pem"), folder / "servers.log"
    (folder / "tokens.csv").write_text(f"{TOKEN},admin,1,system:masters\n")
    (folder / "kubeconfig").touch()
    etcd = [PROGRAMS / "etcd", f"--data-dir={folder}/etcd", f"--listen-peer-urls={ETCD_PEERS}"]
    etcd += [f"--listen-client-urls={ETCD}", f"--advertise-client-urls={ETCD}"]
    api = [PROGRAMS / "kube-apiserver", f"--etcd-servers={ETCD}", f"--cert-dir={folder}", f"--secure-port={PORT}"]
    api += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    api += [f"--token-auth-file={folder}/tokens.csv", "--service-cluster-ip-range=10.0.0.0/24"]
    api += [f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"]
    api += [f"--service-account-issuer=https://127.0.0.1:{PORT}"]
    login = [f"--server=https://127.0.0.1:{PORT}", f"--certificate-authority={folder}/apiserver.crt"]
    login += [f"--token={TOKEN}", f"--kubeconfig={folder}/kubeconfig", f"--cache-dir={folder}/cache"]

    def run(*words, check=True, **options):
        done = subprocess.run([PROGRAMS / "kubectl", *login, *words], capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    with ExitStack() as stack:
        output, servers = stack.enter_context(log.open("w")), []
        for command in (etcd, api):
            servers.append(stack.enter_context(subprocess.Popen(command, stdout=output, stderr=output)))
            stack.callback(servers[-1].kill)

        def is_ready():
            assert all(server.poll() is None for server in servers), log.read_text()[-3000:]
            return "Serving securely" in log.read_text() and run("get", "--raw=/readyz", check=False).returncode == 0

        wait_until(is_ready, "the API server")
        yield run


def make_namespace(kubectl, name, security_level):
    kubectl("create", "namespace", name)
    kubectl("label", "namespace", name, f"pod-security.kubernetes.io/enforce={security_level}")
    kubectl("create", "serviceaccount", "default", "--namespace", name)  # no controller is there to make it
    return f"--namespace={name}"


def admitted_pods(kubectl, namespace):
    """The names of the stored workloads whose pods the server would create."""
    admitted = set()
    for workload in json.loads(kubectl("get", "deployments,jobs", namespace, "--output=json").stdout)["items"]:
        name, template = workload["metadata"]["name"], workload["spec"]["template"]
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": template["spec"]}
        done = kubectl("create", namespace, "--dry-run=server", "--filename=-", input=json.dumps(pod), check=False)
        assert done.returncode == 0 or "violates PodSecurity" in done.stderr, done.stderr
        admitted |= set() if done.returncode else {name}
    return admitted


def test_the_manifests_apply_without_a_warning_and_again_with_a_new_image(kubectl, tmp_path):
    namespace, folder = make_namespace(kubectl, "team", "baseline"), shutil.copytree(MANIFESTS, tmp_path / "manifests")
    apply = ["apply", namespace, "--kustomize", folder, "--validate=strict", "--warnings-as-errors"]
    assert kubectl(*apply).stdout.count(" created\n") == 5
    assert admitted_pods(kubectl, namespace) == {"textmill-serving", "textmill-toolbox", "textmill-volume-owner"}

    kustomization = yaml.safe_load((folder / "kustomization.yaml").read_text())
    kustomization["images"][0] |= {"newName": "registry.example.com/textmill", "newTag": "2"}
    (folder / "kustomization.yaml").write_text(yaml.safe_dump(kustomization))
    kubectl(*apply)
    image = kubectl("get", namespace, "deployment/textmill-toolbox", "--output=jsonpath={..image}").stdout
    assert image == "registry.example.com/textmill:2"


def test_a_restricted_namespace_refuses_only_the_pod_that_sets_the_owner(kubectl):
    namespace = make_namespace(kubectl, "strict", "restricted")
    kubectl("apply", namespace, "--kustomize", MANIFESTS)
    assert admitted_pods(kubectl, namespace) == {"textmill-serving", "textmill-toolbox"}


def test_the_server_would_notice_a_misspelt_field(kubectl):
    misspelt = (MANIFESTS / "toolbox.yaml").read_text().replace("workingDir", "workingFolder")
    done = kubectl("apply", "--dry-run=server", "--validate=strict", "--filename=-", input=misspelt, check=False)
    assert done.returncode and "workingFolder" in done.stderr


def test_the_oldest_kubeflow_knows_every_field_of_a_compiled_pipeline(textmill, older_python):
    settings = {"gpus": 1, "image_pull_secret": "pull", "secrets": {"KEY": "store/key"}}

    def parse(**more):
        Path("settings.yaml").write_text(yaml.safe_dump({"kubeflow": settings | more}))
        assert textmill("kubeflow", "compile", "a.csv", "--out", "ws", "--config", "settings.yaml").status == 0
        pipeline = Path("pipeline.yaml").read_text()
        return subprocess.run([older_python, "-c", PARSE_STRICTLY], input=pipeline, capture_output=True, text=True)

    assert (parsed := parse()).returncode == 0, parsed.stderr
    assert 'no field named "policy"' in parse(server_version="2.18.0").stderr
