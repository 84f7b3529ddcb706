"""The subcommands."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

import cardiostat as cs
from cardiostat.cli import arguments as a, in_shell_terms
from cardiostat.core.errors import FileError

DEFAULT_FOLDER = Path("cardiostat-report")
app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"cardiostat {cs.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_print_version)] = False,
) -> None:
    """From a cohort file to publication tables, with R's numbers."""


def _read(
    file: a.File,
    names: a.Names = None,
    na: a.Na = None,
    sep: a.Sep = None,
    decimal: a.Decimal = None,
    skip: a.Skip = None,
    encoding: a.Encoding = None,
) -> "cs.Cohort":
    listed = [name.strip() for name in names.split(",")] if names else None
    return cs.read_data(file, names=listed, na=na or (), sep=sep, decimal=decimal, skip=skip, encoding=encoding)  # type: ignore[arg-type]


def _file_command(command: Callable[..., None]) -> Callable[..., None]:
    """Register a command whose first parameter, a cohort, comes from FILE and the reading options."""
    reading = inspect.signature(_read).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def run(**given: Any) -> None:
        out, file = given.get("out"), given["file"]
        targets = [out, *(out / name for name in REPORTS)] if out else []
        if file.exists() and any(target.exists() and target.samefile(file) for target in targets):
            raise FileError(f"Writing to '{out}' would overwrite the data. Choose another name for --out.")
        command(_read(**{name: given.pop(name) for name in reading}), **given)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *reading.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return app.command()(run)


REPORTS = ("report.html", "report.docx")


def _publish(report: "cs.Report", folder: Path) -> None:
    report = report.reworded(in_shell_terms)
    written = [report.save(folder / name) for name in REPORTS]
    print(f"{report}\n\nWrote {written[0]} and {written[1]}")


def _show(result: "cs.Result", out: Path | None) -> None:
    if out:
        result.save(out)
    print(in_shell_terms(result.table().to_text()))


def _kinds(cohort: "cs.Cohort", categorical: list[str] | None, continuous: list[str] | None) -> dict[str, Any]:
    return {"categorical": a.columns(categorical, cohort), "continuous": a.columns(continuous, cohort)}


@_file_command
def analyze(
    cohort: "cs.Cohort",
    outcome: a.Outcome,
    event: a.Event = None,
    variables: a.Vars = None,
    adjust: Annotated[list[str] | None, typer.Option(help="The confounders to adjust for.", metavar="COLS")] = None,
    out: a.Folder = DEFAULT_FOLDER,
    categorical: a.Categorical = None,
    continuous: a.Continuous = None,
) -> None:
    """Write a full report on one outcome, as HTML and Word."""
    formula = f"{a.term(outcome, cohort)} ~ {a.terms(variables, cohort)}"
    kinds = _kinds(cohort, categorical, continuous)
    _publish(cs.analyze(formula, cohort, event=event, adjust=a.columns(adjust, cohort) or None, **kinds), out)


@app.command()
def demo(out: a.Folder = DEFAULT_FOLDER) -> None:
    """Analyse the embedded Cleveland cohort."""
    _publish(
        cs.analyze("cad ~ .", cs.datasets.cleveland(), title="Coronary artery disease in the Cleveland cohort"), out
    )


@_file_command
def table1(
    cohort: "cs.Cohort",
    by: Annotated[str | None, typer.Option(help="The column that makes the groups.", metavar="COL")] = None,
    variables: a.Vars = None,
    nonnormal: Annotated[list[str] | None, typer.Option(help="Columns to give as medians.", metavar="COLS")] = None,
    out: a.Save = None,
    categorical: a.Categorical = None,
    continuous: a.Continuous = None,
) -> None:
    """Print the cohort's characteristics by group."""
    formula = f"~ {a.terms(variables, cohort)}" + (f" | {a.term(by, cohort)}" if by else "")
    kinds = _kinds(cohort, categorical, continuous)
    _show(cs.table1(formula, cohort, nonnormal=a.columns(nonnormal, cohort) or None, **kinds), out)


@_file_command
def rank(
    cohort: "cs.Cohort",
    outcome: a.Outcome,
    event: a.Event = None,
    variables: a.Vars = None,
    method: Annotated[
        list[str] | None,
        typer.Option(help="spearman (default), pearson, chisq, chi2_sklearn, cohens_d, mutual_info, auc or logistic."),
    ] = None,
    by_level: Annotated[bool, typer.Option("--by-level", help="Rank each level of a category.")] = False,
    out: a.Save = None,
    categorical: a.Categorical = None,
    continuous: a.Continuous = None,
) -> None:
    """Print the features, ranked by their association with the outcome."""
    formula = f"{a.term(outcome, cohort)} ~ {a.terms(variables, cohort)}"
    methods: Any = a.columns(method, cohort) or "spearman"
    kinds = _kinds(cohort, categorical, continuous)
    _show(cs.rank_features(formula, cohort, method=methods, event=event, by_level=by_level, **kinds), out)
