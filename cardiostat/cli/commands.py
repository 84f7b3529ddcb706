"""The subcommands."""

import inspect
import os
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

import cardiostat as cs
from cardiostat.cli import arguments as a
from cardiostat.cli.advice import in_shell_terms
from cardiostat.core.errors import FileError
from cardiostat.core.files import check_writable

DEFAULT_FOLDER = Path("cardiostat-report")
REPORTS = ("report.html", "report.docx")
BY_COLUMN, MOST_VALUES_LOADED = ("table1", "rank", "audit"), 50_000_000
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
    codebook: a.Codebook = None,
    sheet: a.Sheet = None,
    catalog: a.Catalog = None,
    names: a.Names = None,
    na: a.Na = None,
    sep: a.Sep = None,
    decimal: a.Decimal = None,
    skip: a.Skip = None,
    encoding: a.Encoding = None,
) -> "cs.Cohort":
    layout: dict[str, Any] = {"sheet": sheet, "sep": sep, "decimal": decimal, "skip": skip, "encoding": encoding}
    listed = [name.strip() for name in names.split(",")] if names else None
    return cs.read_data(file, codebook=codebook or (), catalog=catalog, names=listed, na=na or (), **layout)


def _is_large_parquet(options: dict[str, Any]) -> bool:
    from cardiostat.data.readers import is_parquet

    if options["na"] or not is_parquet(options["file"]):
        return False
    file = cs.scan_parquet(options["file"])
    return file.rows * file.data.shape[1] > MOST_VALUES_LOADED


def _file_command(command: Callable[..., None]) -> Callable[..., None]:
    """Register a command whose first parameter, a cohort, comes from FILE and the reading options."""
    reading = inspect.signature(_read).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def run(**given: Any) -> None:
        out, inputs = (
            given.get("out"),
            [file for name in ("file", "codebook") if (file := given[name]) and file.exists()],
        )
        for target in (out, *(out / name for name in REPORTS)) if out else ():
            if target.exists() and any(map(target.samefile, inputs)):
                raise FileError(f"Writing to '{target}' would overwrite an input. Choose another name for --out.")
        options = {name: given.pop(name) for name in reading}
        if command.__name__ in BY_COLUMN and _is_large_parquet(options):
            command(cs.scan_parquet(options["file"], codebook=options["codebook"] or ()), **given)
        else:
            command(_read(**options), **given)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *reading.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return app.command()(run)


def _check_reports(folder: Path, force: bool) -> None:
    from cardiostat.report.seal import is_as_written

    for file in (folder / name for name in REPORTS):
        check_writable(file)
        if not force and file.is_file() and not (os.access(file, os.R_OK) and is_as_written(file)):
            raise FileError(
                f"'{file}' is not as cardiostat wrote it, and may hold someone's edits. "
                "Choose another folder with --out, or pass --force to replace it."
            )


def _publish(make_report: Callable[[], "cs.Report"], folder: Path, force: bool) -> None:
    _check_reports(folder, force)
    report = make_report().reworded(in_shell_terms)
    _check_reports(folder, force)  # again, since the analysis may have taken minutes
    written = [report.save(folder / name) for name in REPORTS]
    print(f"{report}\n\nWrote {written[0]} and {written[1]}")


def _show(result: "cs.Result", out: Path | None, style: Any) -> None:
    table = result.table(style).reworded(in_shell_terms)
    if out:
        table.save(out)
    print(table.to_text())


def _kinds(cohort: "cs.Cohort", categorical: list[str] | None, continuous: list[str] | None) -> dict[str, Any]:
    return {"categorical": a.columns(categorical, cohort), "continuous": a.columns(continuous, cohort)}


@_file_command
def analyze(
    cohort: "cs.Cohort",
    outcome: a.Outcome,
    event: a.Event = None,
    variables: a.Vars = None,
    adjust: Annotated[list[str] | None, typer.Option(help="The confounders to adjust for.", metavar="COLS")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Columns to leave out.", metavar="COLS")] = None,
    keep: Annotated[
        list[str] | None, typer.Option(help="Columns to use though they seem to follow the outcome.", metavar="COLS")
    ] = None,
    independent: a.Independent = False,
    out: a.Folder = DEFAULT_FOLDER,
    force: a.ReplaceReport = False,
    style: a.Style = "default",
    hide_below: a.HideBelow = 0,
    workers: Annotated[
        int | None, typer.Option(help="How many processes fit the models. Default: as many as pay.", metavar="N")
    ] = None,
    categorical: a.Categorical = None,
    continuous: a.Continuous = None,
) -> None:
    """Write a full report on one outcome, as HTML and Word."""
    formula = f"{a.term(outcome, cohort)} ~ {a.terms(variables, cohort)}"
    kinds = _kinds(cohort, categorical, continuous)
    make_report = partial(
        cs.analyze,
        formula,
        cohort,
        event=event,
        adjust=a.columns(adjust, cohort) or None,
        exclude=a.columns(exclude, cohort),
        keep=a.columns(keep, cohort),
        cluster=not independent,
        style=cs.style(style, hide_below=hide_below),
        workers=workers,
        **kinds,
    )
    _publish(make_report, out, force)


@app.command()
def demo(out: a.Folder = DEFAULT_FOLDER, force: a.ReplaceReport = False, style: a.Style = "default") -> None:
    """Analyse the embedded Cleveland cohort."""
    title = "Coronary artery disease in the Cleveland cohort"
    _publish(partial(cs.analyze, "cad ~ .", cs.datasets.cleveland(), title=title, style=style), out, force)


@_file_command
def table1(
    cohort: "cs.Cohort",
    by: Annotated[str | None, typer.Option(help="The column that makes the groups.", metavar="COL")] = None,
    variables: a.Vars = None,
    nonnormal: Annotated[list[str] | None, typer.Option(help="Columns to give as medians.", metavar="COLS")] = None,
    independent: a.Independent = False,
    out: a.Save = None,
    style: a.Style = "default",
    hide_below: a.HideBelow = 0,
    categorical: a.Categorical = None,
    continuous: a.Continuous = None,
) -> None:
    """Print the cohort's characteristics by group."""
    formula = f"~ {a.terms(variables, cohort)}" + (f" | {a.term(by, cohort)}" if by else "")
    kinds = _kinds(cohort, categorical, continuous)
    _show(
        cs.table1(formula, cohort, nonnormal=a.columns(nonnormal, cohort) or None, cluster=not independent, **kinds),
        out,
        cs.style(style, hide_below=hide_below),
    )


@_file_command
def rank(
    cohort: "cs.Cohort",
    outcome: a.Outcome,
    event: a.Event = None,
    variables: a.Vars = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="spearman2 (default), spearman, pearson, chisq, chi2_sklearn, cohens_d, mutual_info, auc or logistic."
        ),
    ] = None,
    by_level: Annotated[bool, typer.Option("--by-level", help="Rank each level of a category.")] = False,
    independent: a.Independent = False,
    out: a.Save = None,
    style: a.Style = "default",
    hide_below: a.HideBelow = 0,
    categorical: a.Categorical = None,
    continuous: a.Continuous = None,
) -> None:
    """Print the features, ranked by their association with the outcome."""
    formula = f"{a.term(outcome, cohort)} ~ {a.terms(variables, cohort)}"
    methods: Any = a.columns(method, cohort) or "spearman2"
    kinds = _kinds(cohort, categorical, continuous)
    _show(
        cs.rank_features(
            formula, cohort, method=methods, event=event, by_level=by_level, cluster=not independent, **kinds
        ),
        out,
        cs.style(style, hide_below=hide_below),
    )


@_file_command
def audit(
    cohort: "cs.Cohort",
    outcome: Annotated[str | None, typer.Option(help="The outcome's column, if there is one.", metavar="COL")] = None,
    event: a.Event = None,
    variables: a.Vars = None,
    out: a.Save = None,
    style: a.Style = "default",
    hide_below: a.HideBelow = 0,
    categorical: a.Categorical = None,
    continuous: a.Continuous = None,
) -> None:
    """Print what is wrong with the data."""
    formula = f"{a.term(outcome, cohort) if outcome else ''} ~ {a.terms(variables, cohort)}"
    _show(
        cs.audit(formula, cohort, event=event, **_kinds(cohort, categorical, continuous)),
        out,
        cs.style(style, hide_below=hide_below),
    )


@_file_command
def serve(
    cohort: "cs.Cohort",
    formula: Annotated[str, typer.Option(help="The model, such as 'cad ~ age + sex'.", show_default=False)],
    model: Annotated[str, typer.Option(help="The learner, such as forest.", metavar="NAME")] = "logistic",
    event: a.Event = None,
    derive: Annotated[list[str] | None, typer.Option(help="A column to compute, as 'bmi = kg / m^2'.")] = None,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    port: int = 8000,
    token: Annotated[str | None, typer.Option(help="The password for visitors.", envvar="CARDIOSTAT_TOKEN")] = None,
    categorical: a.Categorical = None,
    continuous: a.Continuous = None,
) -> None:
    """Fit and validate a model, and serve it as a risk calculator."""
    from cardiostat.calculator.server import check_token

    check_token(token, host)
    cohort = cohort.derive(**dict(map(a.definition, derive or [])))
    fitted = cs.fit_model(formula, cohort, model=model, event=event, **_kinds(cohort, categorical, continuous))
    cs.calculator(fitted).serve(host, port, token)


@_file_command
def codebook(
    cohort: "cs.Cohort",
    out: Annotated[Path, typer.Option(help="The file to write: .csv or .xlsx.", metavar="FILE")] = Path("codebook.csv"),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write the inferred codebook, to be edited and passed back with --codebook."""
    if out.exists() and not force:
        raise FileError(f"'{out}' exists, and may hold your edits. Choose another name with --out, or pass --force.")
    book = cohort.codebook
    print(f"{book}\n\nWrote {book.save(out)}")
