"""The command line that the scripts here share."""

import argparse
import sys
from pathlib import Path

import cardiostat as cs

STAND_IN = (
    "The paper's patients are not public. Its method runs here on another cohort, "
    "so no figure below can be set against the paper's own."
)


def run(analyse, data=None, **more):
    """Call ``analyse(options)``, save its report, and print its last table. ``data`` and ``more`` are options' help."""
    script = Path(sys.argv[0])
    parser = argparse.ArgumentParser(description=sys.modules[analyse.__module__].__doc__)
    parser.add_argument("--quick", action="store_true", help="a short run, to see that the script works")
    parser.add_argument("--out", type=Path, default=Path("cardiostat-report"), help="the folder for the report")
    for name, text in ({"data": data} if data else {}).items() | more.items():
        parser.add_argument(f"--{name}", help=text)
    options = parser.parse_args()
    try:
        report = analyse(options)
        written = [report.save(options.out / f"{script.stem}.{kind}") for kind in ("html", "docx")[: 2 - options.quick]]
    except cs.CardiostatError as error:
        sys.exit(f"Error: {error}")
    print([block for block in report.blocks if isinstance(block, cs.Table)][-1])
    print("Wrote", *written)
