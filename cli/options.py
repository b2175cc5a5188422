"""The options that several verbs share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..config.settings import Settings, parse_overrides
from ..formats.records.manifest import Kind
from ..models.classifiers.networks.registry import model_names
from ..pipeline.settings import read_settings

Out = Annotated[Path, Option("--out", metavar="DIR", help="The workspace, which keeps models and reusable steps.")]
WorkspaceDir = Annotated[Path, Argument(metavar="DIR", help="The folder that was given to --out.")]
ModelDir = Annotated[Path, Argument(metavar="DIR", help="A workspace, or one version's folder.")]
WhichModel = Annotated[Kind | None, Option(help="Which model.", show_default="the classifier, if there is one")]
Traffic = Annotated[str, Argument(help="Texts without labels: a table, a file of one text a line, or - for stdin.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Verbose = Annotated[bool, Option("--verbose", help="Show the frameworks' logs and any traceback.")]

Config = Annotated[Path | None, Option(metavar="FILE", help="Settings in YAML; `textmill init` writes such a file.")]
Set = Annotated[list[str] | None, Option("--set", metavar="SECTION.KEY=VALUE", help="One setting. May be repeated.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The encoding of text files.", show_default="utf-8")]
TextColumn = Annotated[list[str] | None, Option(metavar="NAME", help="The text's column. Repeat it to join several.")]
LabelColumn = Annotated[
    list[str] | None, Option(metavar="NAME", help="The label's column. Repeat it, or give a pattern, for several.")
]
IdColumn = Annotated[list[str] | None, Option(metavar="NAME", help="A column to copy to the output. May be repeated.")]

Test = Annotated[str | None, Option(metavar="DATA", help="Rows for the gate, in place of a held-out share.")]
Validation = Annotated[
    str | None, Option(metavar="DATA", help="Rows for early stopping, in place of a held-out share.")
]
Model = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help=f"{', '.join(model_names())}, or your own module:function.",
        show_default="auto",
    ),
]
Encoder = Annotated[
    str | None,
    Option(metavar="auto|NAME|FOLDER", help="A pretrained transformer to add. A name is fetched from Hugging Face."),
]
Vectors = Annotated[str | None, Option(metavar="FILE|WORKSPACE|word2vec", help="Word vectors to start from.")]
Corpus = Annotated[str | None, Option(metavar="PATH", help="Raw text for --vectors word2vec to learn from.")]
Unlabelled = Annotated[
    str | None, Option("--unlabelled", "--unlabeled", metavar="SOURCE", help="Texts without labels to learn from too.")
]
Search = Annotated[
    str | None, Option(metavar="TIME", help="Search for better settings for so long, such as 5m. Later runs keep them.")
]
MaxSize = Annotated[str | None, Option(metavar="SIZE", help="Prune and quantise the model to fit, such as 1MB.")]
StartFrom = Annotated[
    str | None,
    Option(
        "--from", metavar="WORKSPACE", help="Train its served vectors further, in their own space. It may be --out."
    ),
]
Force = Annotated[bool, Option("--force", help="Publish despite the gate's reasons. It is recorded.")]
NoPush = Annotated[bool, Option("--no-push", help="Only judge; publish nothing.")]


def settings_from(
    config: Path | None,
    assignments: list[str] | None,
    encoding: str | None,
    text_column: list[str] | None,
    label_column: list[str] | None,
    own_flags: dict[str, Any] | None = None,
) -> Settings:
    """Combine the settings of the command line. Flags win over --set, which wins over the --config file."""
    flags = {
        "data.encoding": encoding,
        "data.text_column": text_column,
        "data.label_column": label_column,
        **(own_flags or {}),
    }
    given_flags = {key: value for key, value in flags.items() if value}
    if label_column and len(label_column) == 1:  # as a settings file would give it, so that both reuse one run's steps
        given_flags["data.label_column"] = label_column[0]
    return read_settings(config, parse_overrides(assignments or []) | given_flags)
