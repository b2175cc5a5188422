"""What differs between the versions of Kubeflow Pipelines' server."""

import re
from typing import NamedTuple, Self

from ..config.errors import InputError


class ServerVersion(NamedTuple):
    major: int
    minor: int

    @classmethod
    def parse(cls, tag: str | None) -> Self:
        """From a tag such as `2.16.1`. A server with no such tag is taken for the oldest that textmill runs on."""
        found = re.match(r"v?(\d+)\.(\d+)\.\d+", tag or "")
        return cls(int(found[1]), int(found[2])) if found else cls(*OLDEST)

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    def check(self) -> None:
        if self < OLDEST:
            raise InputError(
                f"Kubeflow Pipelines {self} cannot tell a task its run's id. Upgrade it to {OLDEST} or later. "
                "If that is a vendor's own number, give the version that it is built on as kubeflow.server_version."
            )

    @property
    def spares_runs(self) -> bool:
        """Whether a schedule can be deleted without stopping its run."""
        return self >= (2, 16)

    @property
    def takes_retry_policy(self) -> bool:
        """Whether a task may say which failures to retry. An older server refuses a pipeline that does."""
        return self >= (2, 18)


OLDEST = ServerVersion(2, 5)
