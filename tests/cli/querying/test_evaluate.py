import json

import pytest


def test_evaluate_agrees_with_the_run(trained, cli):
    scores = json.loads(cli("evaluate", trained.out, trained.test, "--json").stdout)
    assert scores["metrics"] == pytest.approx(trained.result["metrics"], abs=1e-5)
    assert scores["rows"] == {"test": 80, "skipped": 0}
