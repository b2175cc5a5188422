"""The connection to Kubeflow Pipelines, and its failures as messages that hold no token."""

import contextlib
import io
import json
import os
import warnings
from collections.abc import Iterator
from typing import Any

import kfp
import urllib3
from kfp_server_api import ApiException

from ..config.errors import InputError
from ..config.secrets import redact
from ..config.sections.kubeflow import KubeflowSettings

TOKEN_VARIABLE = "TEXTMILL_KUBEFLOW_TOKEN"
TIME_LIMIT = 60
CONNECTION_ERRORS = (ApiException, urllib3.exceptions.HTTPError)


class Client(kfp.Client):
    def __init__(self, settings: KubeflowSettings, token: str) -> None:
        self.settings = settings
        with warnings.catch_warnings(action="ignore"):
            super().__init__(settings.host, namespace=settings.namespace or "kubeflow", existing_token=token or None)
        api = self._run_api.api_client
        request = api.request  # kfp's calls would wait for ever on a server that hangs
        api.request = lambda *args, **options: request(*args, **options | {"_request_timeout": TIME_LIMIT})

    def get_kfp_healthz(self, sleep_duration: int = 0) -> Any:
        """Asks once. kfp would try a refused token for 25 s, and log each answer."""
        return self._healthz_api.healthz_service_get_healthz(_request_timeout=TIME_LIMIT)

    def experiment_id(self) -> str:
        experiment = self.create_experiment(self.settings.experiment, namespace=self.settings.namespace)
        if not experiment.experiment_id:
            raise InputError(
                f"{self.settings.host} does not answer as Kubeflow Pipelines does; it may be a login page. "
                "Check kubeflow.host, which ends in /pipeline on a full Kubeflow, and kubeflow.token."
            )
        return str(experiment.experiment_id)


@contextlib.contextmanager
def connect(settings: KubeflowSettings) -> Iterator[Client]:
    if not settings.host:
        raise InputError("Give the address of Kubeflow Pipelines, as in --set kubeflow.host=http://localhost:8080.")
    token = (settings.token.get_secret_value() if settings.token else os.environ.get(TOKEN_VARIABLE, "")).strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"The token in kubeflow.token or {TOKEN_VARIABLE} must be one line of ASCII.")
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # kfp prints links, and stdout is for results
            yield Client(settings, token)
    except CONNECTION_ERRORS as error:
        raise InputError(redact(_explain(error, settings), [token] if token else [])) from None


def is_passing(error: Exception) -> bool:
    return not isinstance(error, ApiException) or error.status in (0, 429, 500, 502, 503, 504)


def _explain(error: Exception, settings: KubeflowSettings) -> str:
    if not isinstance(error, ApiException) or not error.status:
        reason = getattr(error, "reason", None) or error
        return f"Cannot reach Kubeflow Pipelines at {settings.host}: {reason}. Check kubeflow.host."
    try:
        said = f": {json.loads(error.body)['message']}"
    except (ValueError, KeyError, TypeError):
        said = ""
    answer = f"{settings.host} answered {error.status} {error.reason}{said}."
    if error.status in (401, 403):
        return f"{answer} Check the token (kubeflow.token or {TOKEN_VARIABLE}) and kubeflow.namespace."
    return f"{answer} Check kubeflow.host and, on a multi-user Kubeflow, kubeflow.namespace."
