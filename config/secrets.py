"""Keeping credentials out of what is shown or stored."""

import re
from collections.abc import Sequence

SECRET_NAME = re.compile("secret|token|passw|credential|access.?key|api.?key|account.?key|connection.?string", re.I)
URL_PASSWORD = re.compile(r"://[^/@\s:]*:([^/@\s]+)@")
NAMED_VALUE = re.compile(r"""(?=(?:^|[^\w.-])([\w.-]+)["']?\s*[=:]\s*["']?([^\s"',}]+))""")


def find_secrets(options: Sequence[str]) -> list[str]:
    """The credentials among command-line options: `--name=value`, `--name value`, and those nested in a value."""
    found = {password for option in options for password in URL_PASSWORD.findall(option)}
    found |= {value for option in options for name, value in NAMED_VALUE.findall(option) if SECRET_NAME.search(name)}
    for name, value in zip(options, options[1:], strict=False):
        if name.startswith("--") and "=" not in name and SECRET_NAME.search(name) and not value.startswith("--"):
            found.add(value)
    return sorted(found - {"", "true", "false"}, key=len, reverse=True)


def redact(text: str, secrets: Sequence[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "***")
    return text
