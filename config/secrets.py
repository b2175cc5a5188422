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

HARMLESS_OPTION = re.compile(
    r"--(runner|direct_\w+|\w*(parallelism|num_workers)|(job|artifact)_endpoint|(flink|spark)_(master|master_url|version)"
    r"|environment_type|sdk_container_image|setup_file|requirements_file|extra_packages?|project|region|\w+_location"
    r"|machine_type|s3_(endpoint_url|region_name))"
)
"""The Beam options that are known to take no credential."""
HIDDEN = "***"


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


def without_credentials(options: Sequence[str]) -> list[str]:
    """Beam options that are safe to store. Any value may be a credential, so only `${NAME}` and harmless ones stay."""
    safe, name = [], ""
    for option in options:
        if option.startswith("--"):
            name, equals, value = option.partition("=")
            start = name + equals
        else:  # the value of the option before
            start, value = "", option
        is_harmless = HARMLESS_OPTION.fullmatch(name) and not re.search("[@?]", value) and not find_secrets([value])
        safe.append(option if is_harmless or not VARIABLE.sub("", value) else start + HIDDEN)
    return safe


def redact(text: str, secrets: Sequence[str]) -> str:
    """Hide each secret. Give the longest first, as the functions above do, since one may contain another."""
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return text
