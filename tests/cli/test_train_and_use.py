"""The commands as a user runs them, on one shared workspace."""

import csv
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from textmill.serving import loopback

TEXTMILL = Path(sys.executable).with_name("textmill")
MISLABELLED = ["=SUM(1) gorgeous witty superb", "a dull and tedious awful film"]


def interrupt(command, at_step, sent):
    """Returns the exit status and the processes that the run had started."""
    with subprocess.Popen([TEXTMILL, *command], stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if line.split()[:2] == [at_step, "started"])
        children = psutil.Process(run.pid).children(recursive=True)
        children[0].suspend()
        second = subprocess.run([TEXTMILL, *command], capture_output=True, text=True, check=False)
        children[0].resume()
        run.send_signal(sent)
    psutil.wait_procs(children, 10)
    alive = [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]
    return SimpleNamespace(status=run.returncode, children=children, alive=alive, second=second)


@pytest.fixture(scope="module")
def story(tmp_path_factory, reviews, write_table, cli):
    folder = tmp_path_factory.mktemp("user's files")
    rows = [*reviews(500), (MISLABELLED[0], "neg"), (MISLABELLED[1], "pos")]
    data, test = write_table(folder / "data.csv", rows), write_table(folder / "test.csv", reviews(80, 1))
    (folder / "glove.txt").write_text(
        "witty 2 0 1\nsuperb 2 0 0\ndull -2 0 1\nawful -2 0 0\nsparkling 2 0 1\nvapid -2 0 1\n"
    )
    out = folder / "out"
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    command = ["train", data, "--test", test, "--model", "cnn", "--vectors", folder / "glove.txt", "--out", out]
    stopped, killed = (
        interrupt(command, "transform", signal.SIGINT),
        interrupt(command, "classifier_trainer", signal.SIGKILL),
    )
    return SimpleNamespace(out=out, test=test, stopped=stopped, killed=killed, finished=cli(*command, "--json"))


def test_an_interrupted_run_leaves_no_process_and_a_second_run_is_told_to_wait(story):
    assert (story.stopped.status, story.killed.status) == (130, -signal.SIGKILL)
    for run in (story.stopped, story.killed):
        assert run.children and not run.alive
        assert run.second.returncode == 2 and "Another textmill command is changing" in run.second.stderr


def test_the_next_run_reuses_the_finished_steps_and_reports_in_json(story):
    result = json.loads(story.finished.stdout)
    assert [name for name, step in result["steps"].items() if step["cached"]] == [
        "text_ingest",
        "transform",
        "vector_ingest",
    ]
    assert (result["blessed"], result["reasons"], result["version"]) == (True, [], 1)
    assert result["model_dir"] == str(story.out / "serving/classifier/1")
    assert result["metrics"]["accuracy"] > 0.9 and result["rows"]["test"] == 80
    assert "tensorflow" not in story.finished.stderr.lower() and "\x1b" not in story.finished.stderr
    assert (story.out / "notes.txt").read_text() == "mine"


def test_predict_keeps_order_and_ids_and_knows_words_that_only_the_vectors_have(story, cli, write_table, tmp_path):
    rows = [("007", "a sparkling film"), ("8", ""), ("9", "a vapid film")]
    done = cli(
        "predict",
        story.out,
        "--input",
        write_table(tmp_path / "new.csv", rows, ["key", "text"]),
        "--id-column",
        "key",
        "--json",
    )
    first, empty, last = map(json.loads, done.stdout.splitlines())
    assert [(row["id"], row["label"]) for row in (first, last)] == [("007", "pos"), ("9", "neg")]
    assert set(empty) == {"id", "label", "confidence", "scores"} and done.stderr == ""


def test_predict_prints_what_the_locale_cannot_spell(story, cold_cli, write_table, tmp_path):
    table = write_table(tmp_path / "new.csv", [("Köln", "a witty film")], ["key", "text"])
    done = cold_cli(
        "predict", story.out, "--input", table, "--id-column", "key", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert done.stdout.startswith("K\\xf6ln\tpos")


def test_evaluate_agrees_with_the_run(story, cli):
    scores = json.loads(cli("evaluate", story.out, story.test, "--json").stdout)
    assert scores["metrics"] == pytest.approx(json.loads(story.finished.stdout)["metrics"], abs=1e-5)
    assert scores["rows"] == {"test": 80, "skipped": 0}


def test_a_copied_version_answers_with_tensorflow_alone(story, tmp_path):
    copy = shutil.copytree(story.out / "serving/classifier/1", tmp_path / "copy")
    script = """
import sys, tensorflow as tf
model = tf.saved_model.load(sys.argv[1])
answer = model.signatures["serving_default"](text=tf.constant(["a gorgeous, witty film"]))
assert not [name for name in sys.modules if name.startswith(("textmill", "tensorflow_text", "tensorflow_transform"))]
print(answer["label"].numpy()[0].decode(), *sorted(answer))
"""
    hidden = story.out.rename(story.out.with_name("hidden"))
    try:
        done = subprocess.run([sys.executable, "-c", script, copy], capture_output=True, text=True, check=True)
    finally:
        hidden.rename(story.out)
    assert done.stdout.split() == ["pos", "classes", "confidence", "label", "scores"]
    assert not [file for file in copy.rglob("*") if file.is_file() and b"tedious awful film" in file.read_bytes()]


def test_explain_finds_the_telling_word(story, cli):
    found = json.loads(cli("explain", story.out, "the plot is quite dull", "--json").stdout)
    strongest = max(found["words"], key=lambda word: word["effect"])
    assert (found["label"], strongest["text"], strongest["start"]) == ("neg", "dull", 18)


def test_audit_finds_the_mislabelled_rows_and_writes_no_formula(story, cli, tmp_path):
    cli("audit", story.out, "--top", 2, "--csv", tmp_path / "audit.csv")
    with (tmp_path / "audit.csv").open(encoding="utf-8-sig", newline="") as file:
        found = {(row["line"], row["suggested"], row["text"]) for row in csv.DictReader(file)}
    assert found == {("502", "pos", "'" + MISLABELLED[0]), ("503", "neg", MISLABELLED[1])}


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["missing.csv"], "missing.csv does not exist"),
        (["data.csv", "--label-column", "mood"], "mood"),
        (["data.csv", "--model", "ngram", "--vectors", "word2vec"], "uses no word vectors"),
        (["data.csv", "--out", "run [1]"], "reads the [ in"),
        (["data.csv", "--set", "data.group_column=user"], "user"),
        (["data.csv", "--out", "."], "holds logs, which a run would overwrite"),
    ],
)
def test_bad_input_is_one_message_and_status_2(arguments, advice, cli, reviews, write_table, tmp_path):
    write_table(tmp_path / "data.csv", reviews(50))
    (tmp_path / "logs").mkdir()
    done = cli("train", "--out", "out", *arguments, cwd=tmp_path, status=2)
    assert advice in done.stderr and len(done.stderr.splitlines()) == 1 and not done.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "logs"]


MOCK_SERVER = """#!{python}
import http.server, json, pathlib, socket, sys
flags = dict(flag.split("=", 1) for flag in sys.argv[1:])
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        answer = dict(model_version_status=[dict(state="AVAILABLE")])
        answer["config"] = pathlib.Path(flags["--model_config_file"]).read_text()
        answer["interfaces"] = [name for _, name in socket.if_nameindex()]
        self.wfile.write(json.dumps(answer).encode())
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()
http.server.HTTPServer(("127.0.0.1", int(flags["--rest_api_port"])), Handler).serve_forever()
"""


def serve_and_follow_its_advice(out, path):
    with socket.create_server(("127.0.0.1", 0)) as rest, socket.create_server(("127.0.0.1", 0)) as grpc:
        ports = ["--port", str(rest.getsockname()[1]), "--grpc-port", str(grpc.getsockname()[1])]
    with subprocess.Popen(
        [TEXTMILL, "serve", out, *ports], stdout=subprocess.PIPE, text=True, env=os.environ | {"PATH": path}
    ) as serve:
        try:
            curl = next(line for line in serve.stdout if line.startswith("curl"))
            children = psutil.Process(serve.pid).children(recursive=True)
            answer = subprocess.run(curl, shell=True, capture_output=True, check=True).stdout
        finally:
            serve.send_signal(signal.SIGINT)
    psutil.wait_procs(children, 10)
    assert all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in children)
    return json.loads(answer)


@pytest.mark.skipif(not loopback.is_possible() or not shutil.which("curl"), reason="needs curl and network namespaces")
def test_serve_keeps_a_mock_server_off_the_network_and_prints_a_working_request(story, tmp_path):
    program = tmp_path / "tensorflow_model_server"
    program.write_text(MOCK_SERVER.format(python=sys.executable))
    program.chmod(0o755)
    answer = serve_and_follow_its_advice(story.out, f"{tmp_path}:{os.environ['PATH']}")
    assert str(story.out / "serving/classifier") in answer["config"]
    assert not [name for name in answer["interfaces"] if name.startswith(("eth", "en", "wl"))]


@pytest.mark.skipif(not shutil.which("tensorflow_model_server"), reason="needs tensorflow_model_server")
def test_the_real_tf_serving_answers(story):
    (prediction,) = serve_and_follow_its_advice(story.out, os.environ["PATH"])["predictions"]
    assert prediction["classes"] == ["neg", "pos"] and sum(prediction["scores"]) == pytest.approx(1, abs=1e-4)


def test_serve_says_how_to_get_a_server(story, cli):
    assert (
        "Install Docker"
        in cli("serve", story.out, "--port", 18501, "--grpc-port", 18500, env={"PATH": ""}, status=2).stderr
    )
