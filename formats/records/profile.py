"""What an ingest step found, kept at the root of its Examples artifact."""

from typing import Self

from pydantic import BaseModel

from .. import storage


class Profile(BaseModel):
    notes: list[str] = []
    """Sentences for the user."""

    @classmethod
    def read(cls, artifact_uri: str) -> Self:
        with storage.open_file(f"{artifact_uri}/profile.json") as stream:
            return cls.model_validate_json(stream.read())

    def write(self, artifact_uri: str) -> None:
        with storage.create_file(f"{artifact_uri}/profile.json") as stream:
            stream.write(self.model_dump_json(indent=1).encode())


class DataProfile(Profile):
    rows: dict[str, int]
    """Rows in train, validation and test, and those skipped. Together they are all the rows read."""
    labels: dict[str, dict[str, int]]
    """For each split, the rows that have each label."""
    multi_label: bool
    mean_length: float
    """Characters in a training text."""
    median_length: float
    label_map: dict[str, str] = {}
    """The renames and merges of `data.label_map`: each old label, with the label that it finally became."""


class CorpusProfile(Profile):
    documents: int
    bytes: int
    """Of the text, in UTF-8."""
