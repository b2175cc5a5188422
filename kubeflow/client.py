"""The connection to Kubeflow Pipelines, and its failures as messages that hold no token."""

import contextlib
import functools
import io
import json
import os
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import kfp
import urllib3
from kfp_server_api import ApiClient, ApiException, HealthzServiceApi, RecurringRunServiceApi

from ..config.errors import InputError
from ..config.secrets import redact
from ..config.sections.kubeflow import KubeflowSettings
from .server_version import ServerVersion

TOKEN_VARIABLE = "TEXTMILL_KUBEFLOW_TOKEN"
TIME_LIMIT = 60
"""Seconds for one request."""
CONNECTION_ERRORS = (ApiException, urllib3.exceptions.HTTPError)


class Client(kfp.Client):
    """kfp's client, set up from our settings, with a time limit on every request."""

    def __init__(self, settings: KubeflowSettings, token: str) -> None:
        self.settings = settings
        with warnings.catch_warnings(action="ignore"):
            super().__init__(settings.host, namespace=settings.namespace or "kubeflow", existing_token=token or None)
        # kfp's calls would wait for ever on a server that hangs, and it has no setting for that.
        self._http.request = _with_time_limit(self._http.request)

    @property
    def _http(self) -> ApiClient:
        """The HTTP client behind all of kfp's calls. kfp keeps it private, so its version is pinned."""
        return self._run_api.api_client

    def get_kfp_healthz(self, sleep_duration: int = 0) -> Any:
        """Ask once for the server's health. kfp's own method tries a refused token for 25 s, and logs each answer."""
        return HealthzServiceApi(self._http).healthz_service_get_healthz(_request_timeout=TIME_LIMIT)

    @functools.cached_property
    def version(self) -> ServerVersion:
        """The server's version, from the settings or else from its health page, whose tag kfp's own call drops."""
        if self.settings.server_version:
            return ServerVersion.parse(self.settings.server_version)
        page = HealthzServiceApi(self._http).healthz_service_get_healthz(_preload_content=False)
        try:
            return ServerVersion.parse(json.loads(page.data).get("tag_name"))
        except ValueError:  # such as a login page, which the next request explains
            return ServerVersion.parse(None)

    def delete_schedule(self, schedule_id: str) -> None:
        """Delete a recurring run, but not its runs. A server that is too old for that deletes their pods too."""
        service = RecurringRunServiceApi(self._http)
        service.recurring_run_service_delete_recurring_run(schedule_id, propagation_policy="ORPHAN")

    def experiment_id(self) -> str:
        """The id of the experiment that the settings name. It is created if need be."""
        experiment = self.create_experiment(self.settings.experiment, namespace=self.settings.namespace)
        if not experiment.experiment_id:
            raise InputError(
                f"{self.settings.host} does not answer as Kubeflow Pipelines does; it may be a login page. "
                "Check kubeflow.host, which ends in /pipeline on a full Kubeflow, and kubeflow.token."
            )
        return str(experiment.experiment_id)


@contextlib.contextmanager
def connect(settings: KubeflowSettings) -> Iterator[Client]:
    """Give a client. Within the block, a failed request becomes an InputError that says what to check."""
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


def is_transient(error: Exception) -> bool:
    """Whether a failed request may succeed if it is simply sent again."""
    return not isinstance(error, ApiException) or error.status in (0, 429, 500, 502, 503, 504)


def _with_time_limit(request: Callable[..., Any]) -> Callable[..., Any]:
    def limited(*arguments: Any, **options: Any) -> Any:
        return request(*arguments, **options | {"_request_timeout": TIME_LIMIT})

    return limited


def _explain(error: Exception, settings: KubeflowSettings) -> str:
    if not isinstance(error, ApiException) or not error.status:
        reason = getattr(error, "reason", None) or error
        return f"Cannot reach Kubeflow Pipelines at {settings.host}: {reason}. Check kubeflow.host."
    try:
        server_message = f": {json.loads(error.body)['message']}"
    except (ValueError, KeyError, TypeError):
        server_message = ""
    answer = f"{settings.host} answered {error.status} {error.reason}{server_message}."
    if error.status in (401, 403):
        return f"{answer} Check the token (kubeflow.token or {TOKEN_VARIABLE}) and kubeflow.namespace."
    return f"{answer} Check kubeflow.host and, on a multi-user Kubeflow, kubeflow.namespace."
