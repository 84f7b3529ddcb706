"""The command line: arguments in, one library call, output out."""

import io
import sys

from cardiostat.cli.advice import in_shell_terms
from cardiostat.core.errors import CardiostatError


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
