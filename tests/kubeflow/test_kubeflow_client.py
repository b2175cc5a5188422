"""`run` and `schedule`, through the real kfp client to a loopback stand-in for the API server."""

import json
import socket
import threading
import uuid

import flask
import kfp
import pytest
import urllib3
from werkzeug.serving import make_server

from textmill.kubeflow import client, runs

TOKEN = "a-token-of-ours"
API = "/apis/v2beta1"


class Server:
    def __init__(self):
        self.experiments, self.runs, self.recurring, self.polls = [], [], {}, []
        self.refuses_schedules, self.most_enabled = False, 0
        self.version, self.scheduled_runs, self.stopped_runs = "2.17.0", [], []
        self.app = app = flask.Flask("kubeflow")
        app.before_request(self.check_token)
        app.get(f"{API}/healthz", endpoint="health")(lambda: {"multi_user": False, "tag_name": self.version})
        app.get(f"{API}/experiments", endpoint="experiments")(lambda: {"experiments": self.experiments})
        app.post(f"{API}/experiments")(self.create_experiment)
        app.post(f"{API}/runs")(self.create_run)
        app.get(f"{API}/runs/the-run", endpoint="poll")(lambda: self.polls.pop(0))
        app.get(f"{API}/recurringruns")(self.list_recurring)
        app.post(f"{API}/recurringruns")(self.create_recurring)
        app.post(f"{API}/recurringruns/<key>:<action>")(self.switch)
        app.delete(f"{API}/recurringruns/<key>")(self.delete_recurring)
        app.get(f"{API}/runs")(self.list_runs)

    def check_token(self):
        given = flask.request.headers.get("Authorization")
        return None if given == f"Bearer {TOKEN}" else ({"message": f"bad credentials: {given}"}, 401)

    def create_experiment(self):
        self.experiments.append(flask.request.json | {"experiment_id": "the-experiment"})
        return self.experiments[-1]

    def create_run(self):
        self.runs.append(flask.request.json)
        return {"run_id": "the-run"}

    def list_recurring(self):
        start, everything = int(flask.request.args.get("page_token") or 0), list(self.recurring.values())
        more = str(start + 10) if start + 10 < len(everything) else ""
        return {"recurringRuns": everything[start : start + 10], "next_page_token": more}

    def create_recurring(self):
        return ({"message": "quota exceeded"}, 400) if self.refuses_schedules else self.add(flask.request.json)

    def add(self, body):
        key = str(uuid.uuid4())
        self.recurring[key] = body | {"recurring_run_id": key, "status": "ENABLED"}
        twins = [one for one in self.recurring.values() if one["display_name"] == body["display_name"]]
        self.most_enabled = max(self.most_enabled, sum(one["status"] == "ENABLED" for one in twins))
        return self.recurring[key]

    def list_runs(self):
        assert flask.request.args["sort_by"] == "created_at desc"
        start, newest_first = int(flask.request.args.get("page_token") or 0), self.scheduled_runs[::-1]
        more = str(start + 2) if start + 2 < len(newest_first) else ""
        return {"runs": newest_first[start : start + 2], "next_page_token": more}

    def delete_recurring(self, key):
        """Kubernetes deletes a schedule's workflows with it, unless a server from 2.16 on passes it the policy."""
        del self.recurring[key]
        if self.version not in ("2.16.0", "2.17.0") or flask.request.args.get("propagation_policy") != "ORPHAN":
            own = [run for run in self.scheduled_runs if run["recurring_run_id"] == key]
            self.stopped_runs += [run for run in own if run["state"] == "RUNNING"]
        return {}

    def switch(self, key, action):
        self.recurring[key]["status"] = f"{action.upper()}D"
        return {}


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setattr(kfp.Client, "_LOCAL_KFP_CONTEXT", str(tmp_path / "no-context.json"))
    monkeypatch.setattr(runs, "FIRST_PAUSE", 0)
    monkeypatch.setenv("TEXTMILL_KUBEFLOW_TOKEN", f"{TOKEN}\n")
    stand_in = Server()
    http = make_server("127.0.0.1", 0, stand_in.app)
    stand_in.host = f"http://127.0.0.1:{http.port}"
    threading.Thread(target=http.serve_forever, args=[0.01]).start()
    yield stand_in
    http.shutdown()


@pytest.fixture
def kubeflow(textmill, server):
    return lambda verb, *more: textmill("kubeflow", verb, "--set", f"kubeflow.host={server.host}", "--json", *more)


def poll(state, tasks=None, history=()):
    details = [{"display_name": name, "state": own} for name, own in (tasks or {}).items()]
    past = [{"state": one} for one in history]
    return {"run_id": "the-run", "state": state, "run_details": {"task_details": details}, "state_history": past}


@pytest.mark.parametrize(
    ("last", "state", "status"),
    [
        (poll("SUCCEEDED", {"transform(0)": "FAILED", "transform": "SUCCEEDED"}), "succeeded", 0),
        (poll("FAILED", {"root": "FAILED", "executor": "FAILED", "check-verdict": "FAILED"}), "refused", 3),
        (poll("FAILED", {"check-paths": "FAILED", "check-verdict": "SKIPPED"}), "failed", 2),
        (poll("FAILED", {"check-data": "FAILED"}), "failed", 2),
        (poll("FAILED", {"classifier-trainer": "FAILED"}), "failed", 1),
        (poll("FAILED", {"check-verdict-driver": "FAILED"}), "failed", 1),
        (poll("CANCELED"), "cancelled", 1),
        (poll("FAILED", {"check-verdict": "FAILED"}, ["RUNNING", "CANCELING"]), "cancelled", 1),
    ],
)
def test_run_exits_as_a_local_run_would(kubeflow, server, last, state, status):
    server.polls = [poll("PENDING"), ("restarting", 503), poll("RUNNING", {"text-ingest": "RUNNING"}), last]
    ended = kubeflow("run", "a.csv", "--out", "ws", "--set", "kubeflow.namespace=team")
    assert (ended.status, json.loads(ended.out)["state"]) == (status, state), ended.err
    assert "text_ingest        running" in ended.err

    (submitted,) = server.runs
    assert (submitted["experiment_id"], server.experiments[0]["namespace"]) == ("the-experiment", "team")
    assert set(submitted["pipeline_spec"]) == {"pipeline_spec", "platform_spec"}
    assert TOKEN not in json.dumps(submitted)
    assert "enableCache" not in json.dumps(submitted)


@pytest.mark.parametrize("namespace", ["null", "team"])
def test_a_refused_token_is_explained_and_not_shown(kubeflow, server, namespace):
    settings = ["--set", "kubeflow.token=a-stale-one", "--set", f"kubeflow.namespace={namespace}"]
    ended = kubeflow("run", "a.csv", "--out", "ws", "--verbose", *settings)
    assert (ended.status, server.runs) == (2, [])
    assert "answered 401" in ended.err
    assert "a-stale-one" not in ended.out + ended.err


def test_every_request_has_a_time_limit(kubeflow, server, monkeypatch):
    """The limit is set through a private attribute of kfp's client, which a new kfp may rename or stop sharing."""
    send, limits = urllib3.PoolManager.request, {}

    def recording(pool, method, url, **options):
        resource = url.partition(f"{API}/")[2].partition("/")[0]
        limits.setdefault(resource, set()).add(options["timeout"] and options["timeout"].total)
        return send(pool, method, url, **options)

    monkeypatch.setattr(urllib3.PoolManager, "request", recording)
    server.polls = [poll("SUCCEEDED")]
    assert kubeflow("run", "a.csv", "--out", "ws").status == 0
    assert kubeflow("schedule", "a.csv", "--out", "ws", "--cron", "@daily").status == 0
    assert limits == {name: {client.TIME_LIMIT} for name in ("healthz", "experiments", "runs", "recurringruns")}


def test_a_host_that_is_missing_or_down(textmill, server):
    assert "kubeflow.host=" in textmill("kubeflow", "schedule", "--list").err
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"http://127.0.0.1:{closed.getsockname()[1]}"
        ended = textmill("kubeflow", "schedule", "--list", "--set", f"kubeflow.host={host}")
    assert (ended.status, f"Cannot reach Kubeflow Pipelines at {host}" in ended.err) == (2, True)


def test_a_schedule_is_created_updated_listed_and_removed(kubeflow, server):
    for number in range(23):  # ours will be on the third page
        server.add({"display_name": f"theirs-{number}"})

    def schedule(*arguments):
        ended = kubeflow("schedule", *arguments)
        assert ended.status == 0, ended.err
        answer = json.loads(ended.out)
        return answer["action"], [(one["cron"], one["enabled"]) for one in answer["schedules"]]

    nightly = ["a.csv", "--out", "ws", "--cron", "0 3 * * *"]
    assert schedule(*nightly) == ("created", [("0 3 * * *", True)])
    made = list(server.recurring.values())[-1]
    assert made["trigger"] == {"cron_schedule": {"cron": "0 0 3 * * *"}}
    assert (int(made["max_concurrency"]), made["no_catchup"]) == (1, True)
    assert schedule(*nightly)[0] == "unchanged"
    assert schedule(*nightly, "--model", "cnn")[0] == "updated"
    assert schedule("b.csv", "--out", "ws", "--cron", "30 4 * * 7")[0] == "updated"
    assert schedule("b.csv", "--out", "other/ws", "--cron", "@hourly")[0] == "created"

    server.refuses_schedules = True
    assert "quota exceeded" in kubeflow("schedule", *nightly).err
    assert schedule("--list") == ("listed", [("30 4 * * 0", True), ("0 * * * *", True)])
    assert server.most_enabled == 1

    assert schedule("--remove", made["display_name"]) == ("removed", [("30 4 * * 0", True)])
    assert kubeflow("schedule", "--remove", "theirs-3").status == 2
    assert len(server.recurring) == 24


@pytest.mark.parametrize(("version", "must_wait"), [("2.16.0", False), ("2.15.2", True), ("unknown", True)])
def test_changing_or_removing_a_schedule_never_stops_its_run(kubeflow, server, version, must_wait):
    def schedule(*arguments):
        """The action, after which a run of the newest schedule starts, and then some other runs."""
        answer = json.loads(kubeflow("schedule", *arguments).out)
        started = [(answer["schedules"][0]["id"], "SUCCEEDED"), (answer["schedules"][0]["id"], "RUNNING")]
        others = [("another", "SUCCEEDED")] * 3
        server.scheduled_runs += [{"recurring_run_id": key, "state": state} for key, state in started + others]
        return answer["action"], answer["schedules"][0]["name"]

    server.version = version
    schedule("a.csv", "--out", "ws", "--cron", "@daily")
    action, name = schedule("a.csv", "--out", "ws", "--cron", "@hourly")
    assert (action, len(server.recurring), server.most_enabled) == ("updated", 1 + must_wait, 1)
    assert schedule("--remove", name)[0] == ("paused" if must_wait else "removed")
    assert [one["status"] for one in server.recurring.values()] == ["DISABLED"] * 2 * must_wait

    for run in server.scheduled_runs:
        run["state"] = "SUCCEEDED"
    assert kubeflow("schedule", "--remove", name).status == (0 if must_wait else 2)
    assert (server.recurring, server.stopped_runs) == ({}, [])


@pytest.mark.parametrize(
    ("version", "given", "policy"),
    [("2.17.0", "null", None), ("2.18.0", "null", "POLICY_ALWAYS"), ("unknown", "2.20.1", "POLICY_ALWAYS")],
)
def test_only_a_server_that_knows_retry_policies_is_sent_one(kubeflow, server, version, given, policy):
    server.version, server.polls = version, [poll("SUCCEEDED")]
    assert kubeflow("run", "a.csv", "--out", "ws", "--set", f"kubeflow.server_version={given}").status == 0
    tasks = server.runs[0]["pipeline_spec"]["pipeline_spec"]["root"]["dag"]["tasks"]
    assert {task["retryPolicy"].get("policy") for task in tasks.values()} == {policy}


def test_a_server_that_cannot_give_a_runs_id_is_refused_at_once(kubeflow, server):
    server.version = "2.4.1"
    ended = kubeflow("run", "a.csv", "--out", "ws")
    assert (ended.status, server.runs, "Upgrade it to 2.5 or later" in ended.err) == (2, [], True)
