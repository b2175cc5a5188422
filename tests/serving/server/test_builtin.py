"""The built-in server beyond TF Serving's calls: versions, limits, batching, and what it logs."""

import asyncio
import contextlib
import gzip
import json
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from textmill.formats.records.manifest import Manifest
from textmill.serving.server.builtin import batching
from textmill.serving.server.builtin.batching import Batcher, ClientGone
from textmill.serving.server.builtin.errors import RequestError
from textmill.serving.server.builtin.limits import LARGEST_REQUESTS_AT_ONCE, MOST_ANSWER_BYTES, Limits
from textmill.serving.store import Record, Store
from waiting import wait_until

PREDICT = "/classifier:predict"
SECRET = "4111-private-text"


@pytest.fixture(scope="module")
def server(serve):
    with serve("--built-in", "--max-body-mb", 1, "--verbose") as running:
        yield running


def write_constant_model(export, _):
    """An export whose every answer is `other`, and which fails on one text with an error that quotes it."""

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "text")])
    def predict(text):
        tf.Assert(tf.reduce_all(text != SECRET), ["cannot answer", text])
        return {"label": tf.fill([tf.size(text)], "other"), "scores": tf.ones([tf.size(text), 1])}

    tf.saved_model.save(tf.Module(), str(export), {"serving_default": predict})
    Manifest(kind="classifier", labels=["other"]).write(export)


def test_it_follows_pushes_and_rollbacks_under_load_and_outlives_a_broken_version(serve, embedded, warm_children):
    with serve("--built-in", kinds=["classifier"]) as server, ThreadPoolExecutor(1) as pool:
        store, stop = Store(server.workspace, "classifier"), threading.Event()

        def ask_until_stopped():
            """The labels in each answer. The request is larger than a batch."""
            seen = []
            while not stop.wait(0.05):
                predictions = server.call(PREDICT, {"instances": ["witty"] * 600})[1]["predictions"]
                seen.append({row["label"] for row in predictions})
            return seen

        def states():
            return [(own["version"], own["state"]) for own in server.call("/classifier")[1]["model_version_status"]]

        def label():
            return server.call(PREDICT, {"instances": ["witty"]})[1]["predictions"][0]["label"]

        asking = pool.submit(ask_until_stopped)
        try:
            copy = shutil.copytree(embedded / "serving/embeddings", server.workspace / "copy")
            copy.rename(server.workspace / "serving/embeddings")  # at once, or the server might try half a version
            store.publish(Record(), write_constant_model)
            wait_until(lambda: states() == [("2", "AVAILABLE"), ("1", "END")], "version 2")
            assert label() == "other"
            assert server.call("/classifier/versions/1:predict", {"instances": ["a"]})[0] == 404
            assert server.call(PREDICT, {"instances": [SECRET]})[0] == 500

            store.publish(Record(), lambda export, _: (export / "saved_model.pb").write_text("damaged"))
            wait_until(lambda: states()[0] == ("3", "END"), "version 3 to fail")
            assert label() == "other"

            store.rollback(1)
            wait_until(lambda: label() == "pos", "the rollback")
        finally:
            stop.set()
        assert {frozenset(labels) for labels in asking.result()} == {frozenset(["pos"]), frozenset(["other"])}
        assert json.loads(server.send("GET", "/health")[1])["versions"] == {"classifier": 4, "embeddings": 1}
        metrics = server.send("GET", "/metrics")[1].decode()
        assert 'textmill_model_version{model="classifier"} 4.0' in metrics
        assert 'textmill_load_failures_total{model="classifier"} 1.0' in metrics
        printed = server.printed.read_text()
        assert "Version 2 is still served" in printed and "request failed" in printed and SECRET not in printed


def test_a_served_version_that_does_not_load_stops_the_start(trained_copy, cli):
    (trained_copy / "serving/classifier/1/saved_model.pb").write_text("damaged")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    message = cli("serve", trained_copy, "--built-in", "--port", port, status=2).stderr
    assert "Version 1 of the classifier does not load" in message and "textmill rollback" in message


def test_concurrent_clients_each_get_their_own_answers(server):
    def ask(number):
        words = [["dull awful", "witty superb"][int(bit)] for bit in f"{number:b}"]
        return [row["label"] == "pos" for row in server.call(PREDICT, {"instances": words})[1]["predictions"]]

    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(ask, range(64)))
    assert answers == [[bit == "1" for bit in f"{number:b}"] for number in range(64)]


LARGE = json.dumps({"instances": ["x" * 2_000_000]}).encode()
CONTEXT_FOR_MANY = {"signature_name": "classify", "context": {"text": "x" * 100_000}, "examples": [{}] * 100}


@pytest.mark.parametrize(
    ("path", "body", "headers", "advice"),
    [
        (PREDICT, LARGE, {}, "--max-body-mb"),
        (PREDICT, (LARGE[:900_000], LARGE[900_000:]), {}, "--max-body-mb"),
        (PREDICT, gzip.compress(LARGE), {"Content-Encoding": "gzip"}, "--max-body-mb"),
        ("/classifier:classify", CONTEXT_FOR_MANY, {}, "--max-body-mb"),
        (PREDICT, {"instances": [""] * 200_000}, {}, "Send at most"),
    ],
    ids=["declared", "chunked", "packed", "context", "many texts"],
)
def test_an_oversized_request_is_refused_and_the_next_is_answered(server, path, body, headers, advice):
    status, answer = server.call(path, body, headers)
    assert status == 413 and advice in answer["error"]
    assert server.call(PREDICT, {"inputs": []}) == (
        200,
        {"outputs": {"label": [], "confidence": [], "scores": [], "classes": []}},
    )


def test_endless_headers_are_cut_off(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET /health HTTP/1.1\r\nPadding: ")
        for _ in range(100):
            connection.sendall(b"x" * 1_000_000)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([SECRET, "classify", "\ud800", "YQ"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["text", "b64", "inputs", "signature_name"]), inner, max_size=2)
    ),
    max_leaves=6,
)


@given(st.sampled_from(["instances", "inputs", "examples"]), JSON, st.sampled_from(["", "classify"]))
def test_any_json_gets_an_answer_or_a_clear_refusal(server, key, value, signature):
    path = "/classifier:classify" if key == "examples" else PREDICT
    assert server.call(path, {key: [value], "signature_name": signature})[0] in (200, 400)


def test_deep_json_and_a_wrong_shape_are_refused(server):
    for depth in (2, 1000, 100_000):
        status, answer = server.call(PREDICT, '{"instances": ' + "[" * depth + '"a"' + "]" * depth + "}")
        assert status == 400 and len(answer["error"]) < 2000


def test_it_listens_on_loopback_alone_and_no_text_reaches_its_log_or_its_metrics(server):
    for path, body in [(PREDICT, {"instances": [SECRET]}), (PREDICT, SECRET), (f"/{SECRET}:predict?q={SECRET}", "{}")]:
        server.call(path, body)
    status, metrics = server.send("GET", "/monitoring/prometheus/metrics")
    assert status == 200 and b'textmill_requests_total{call="predict",model="classifier",status="200"}' in metrics
    assert SECRET not in metrics.decode() + server.printed.read_text()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", server.port))


def test_requests_beyond_the_servers_memory_are_told_to_come_back():
    limits = Limits(body_bytes=1000)
    for _ in range(2):  # what they took is free again afterwards
        with contextlib.ExitStack() as requests:
            for _ in range(LARGEST_REQUESTS_AT_ONCE):
                requests.enter_context(limits.admitted())(1000 + MOST_ANSWER_BYTES)
            with limits.admitted() as reserve, pytest.raises(RequestError) as raised:
                reserve(1)
            assert raised.value.status == 503


async def still_there():
    return False


class Echo:
    """A model that answers with its texts, and notes its batches."""

    def __init__(self, seconds_per_text=0):
        self.seconds_per_text, self.batches = seconds_per_text, []

    def __call__(self, texts):
        self.batches.append(texts)
        time.sleep(self.seconds_per_text * len(texts))
        return {"text": list(texts)}


def answer_together(model, requests, client_is_gone=still_there):
    async def ask():
        batcher = Batcher(model)
        return await asyncio.gather(*(batcher.answer(texts, client_is_gone) for texts in requests))

    return [columns["text"] for columns in asyncio.run(ask())]


@given(st.lists(st.lists(st.sampled_from([0, 10, 900, 40_000]), max_size=40), max_size=6))
def test_any_requests_get_their_own_answers_in_order(sizes):
    numbers = iter(range(1000))
    requests = [[str(next(numbers)).encode().ljust(size) for size in own] for own in sizes]
    assert answer_together(Echo(), requests) == requests


def test_small_requests_share_a_call():
    model = Echo()
    answer_together(model, [[b"a"], [b"b"], [b"c"]])
    assert model.batches == [[b"a", b"b", b"c"]]


def test_a_slow_model_gets_small_batches_and_a_large_request_lets_a_small_one_pass(monkeypatch):
    monkeypatch.setattr(batching, "BATCH_SECONDS", 0.005)
    monkeypatch.setattr(batching, "MOST_CALLS", 1)
    model = Echo(seconds_per_text=0.001)
    answer_together(model, [[b"large"] * 100, [b"small"]])
    assert max(map(len, model.batches)) <= 16 and b"small" in model.batches[1]


def test_the_rest_of_a_request_is_dropped_when_its_client_has_gone():
    async def gone():
        return True

    model = Echo()
    with pytest.raises(ClientGone):
        answer_together(model, [[b"a"] * 5000], gone)
    assert sum(map(len, model.batches)) < 100
