"""Keeping credentials out of what is shown or stored."""

import itertools
import os
import re
from collections.abc import Sequence

from .errors import InputError

SECRET_NAME = re.compile("secret|token|passw|credential|access.?key|api.?key|account.?key|connection.?string", re.I)
URL_PASSWORD = re.compile(r"://[^/@\s:]*:([^/@\s]+)@")
NAMED_VALUE = re.compile(r"""(?=(?:^|[^\w.-])([\w.-]+)["']?\s*[=:]\s*["']?([^\s"',}]+))""")
"""`name=value` or `"name": "value"`. It is a lookahead, so that it also finds pairs inside another's value."""
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")


def expand_variables(options: Sequence[str]) -> list[str]:
    """Replace each `${NAME}` with that environment variable."""
    try:
        return [VARIABLE.sub(lambda found: os.environ[found[1]], option) for option in options]
    except KeyError as error:
        raise InputError(
            f"runtime.beam_args uses the environment variable {error.args[0]}, which is not set. "
            "Export it or, on Kubeflow, add it to kubeflow.secrets."
        ) from None


def written_secrets(options: Sequence[str]) -> list[str]:
    """The credentials that are spelt out, rather than named as `${NAME}`."""
    stand_in = "\0"
    without_variables = [VARIABLE.sub(stand_in, option) for option in options]
    return [secret for secret in find_secrets(without_variables) if secret != stand_in]


def secrets_in_use(options: Sequence[str], variables: Sequence[str] = ()) -> list[str]:
    """The credentials that a process may come to print: those in its options, and the values of these variables."""
    named = [name for option in options for name in VARIABLE.findall(option) if SECRET_NAME.search(name)]
    values = {os.environ.get(name, "").strip() for name in (*named, *variables)}
    return sorted({*find_secrets(expand_variables(options)), *values} - {""}, key=len, reverse=True)


def find_secrets(options: Sequence[str]) -> list[str]:
    """The credentials among command-line options: `--name=value`, `--name value`, and those nested in a value."""
    found = {password for option in options for password in URL_PASSWORD.findall(option)}
    found |= {value for option in options for name, value in NAMED_VALUE.findall(option) if SECRET_NAME.search(name)}
    for name, value in itertools.pairwise(options):
        if name.startswith("--") and "=" not in name and SECRET_NAME.search(name) and not value.startswith("--"):
            found.add(value)
    return sorted(found - {"", "true", "false"}, key=len, reverse=True)


def redact(text: str, secrets: Sequence[str]) -> str:
    """Hide each secret. Give the longest first, as the functions above do, since one may contain another."""
    for secret in secrets:
        text = text.replace(secret, "***")
    return text
