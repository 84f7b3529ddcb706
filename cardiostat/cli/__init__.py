"""The command line: arguments in, one library call, output out."""

import io
import re
import sys

from cardiostat.core.errors import CardiostatError

_OPTIONS = "event|adjust|names|sep|decimal|skip|encoding|categorical|continuous|sheet|codebook|catalog|na|token|port"


def in_shell_terms(text: str) -> str:
    """Advice about a keyword argument, as advice about its option."""
    return re.sub(rf"""\b({_OPTIONS})=(?:\[?("[^"]*"|\d+)\]?)?""", lambda m: f"--{m[1]} {m[2] or ''}".strip(), text)


def main() -> None:
    from cardiostat.cli.commands import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    try:
        app()
    except CardiostatError as error:
        sys.exit(f"Error: {in_shell_terms(str(error))}")
    except MemoryError:
        sys.exit("Error: the data do not fit in memory. Name fewer variables with --vars.")
