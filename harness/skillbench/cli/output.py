"""Standard output, standard error and the way in which a command ends."""

import functools
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, ParamSpec

import typer

from skillbench.core.errors import ExitCode, SkillbenchError

if TYPE_CHECKING:
    from rich.console import Console

P = ParamSpec("P")


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def print_json(document: object) -> None:
    # ASCII, so that it survives any locale. The escape keeps a CI runner from obeying a model's text.
    print(json.dumps(document, indent=2, allow_nan=False).replace("##", "#\\u0023"))


def print_error(message: str) -> None:
    from skillbench.render.terminal import plain

    console(stderr=True).print(plain("Error: ", "bold red") + plain(message, "not bold default"), soft_wrap=True)


def reporting_errors(command: Callable[P, None]) -> Callable[P, None]:
    """An error that the user can mend becomes one message and an exit code."""

    @functools.wraps(command)
    def guarded(*arguments: P.args, **options: P.kwargs) -> None:
        try:
            command(*arguments, **options)
            return
        except SkillbenchError as error:
            message, code = str(error), error.exit_code
        except KeyboardInterrupt:
            message, code = "Interrupted.", ExitCode.INTERRUPTED
        print_error(message)
        if options.get("as_json"):
            from skillbench.render.documents import nothing_ran_document

            print_json(nothing_ran_document(code, message))
        raise typer.Exit(code)

    return guarded
