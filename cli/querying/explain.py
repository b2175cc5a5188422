"""`textmill explain`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from rich.text import Text
from typer import Argument, Option

from ...config.errors import InputError
from ...config.processes.importing import import_tensorflow_alone
from ...serving import load
from .. import options
from ..output import console, print_json, print_table, printable, quiet_frameworks, say

if TYPE_CHECKING:
    from ...serving.explain import Word

LISTED = 10


def explain(
    folder: options.ModelDir,
    text: Annotated[str, Argument(help="The text to explain.")],
    label: Annotated[str | None, Option(help="The label to explain.", show_default="the top one")] = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Show which words moved the answer: green for the label, red against it."""
    from ...serving import explain as explaining

    with quiet_frameworks(verbose):
        import_tensorflow_alone()
        classifier = load(folder, "classifier")
        if label is not None and label not in classifier.labels:
            raise InputError(f"The model has no label {label!r}. It has {', '.join(classifier.labels[:30])}.")
        found = explaining.explain(classifier, text, label)
    if as_json:
        print_json(asdict(found))
        return
    say(f"{found.label}  {found.confidence:.3f}\n", "bold")
    console().print(_coloured(text, found.words), end="\n\n")
    strongest = sorted(found.words, key=lambda word: -abs(word.effect))[:LISTED]
    print_table(["effect", "word"], ((f"{word.effect:+.2f}", word.text) for word in strongest))


def _coloured(text: str, words: list["Word"]) -> Text:
    """The text with each word coloured by its effect, relative to the strongest."""
    shown, shown_up_to = Text(), 0
    strongest = max((abs(word.effect) for word in words), default=0) or 1
    for word in words:
        shown.append(printable(text[shown_up_to : word.start]))
        shown.append(printable(word.text), _style(word.effect / strongest))
        shown_up_to = word.end
    return shown


def _style(effect: float) -> str:
    """For an effect from -1 to 1."""
    colour = "green" if effect > 0 else "red"
    if abs(effect) > 0.5:
        return f"bold white on {colour}"
    return colour if abs(effect) > 0.15 else ""
