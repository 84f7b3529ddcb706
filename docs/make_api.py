"""Write docs/api.md from the docstrings: ``python docs/make_api.py``."""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import cardiostat as cs

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

Every public name, after `import cardiostat as cs`. Arguments after `*` must be named. `help(cs.table1)` gives a whole
docstring. This page is written from the docstrings by `python docs/make_api.py`."""

# A public name goes under the first heading that has the start of its module's name.
GROUPS = {
    "Data": "data",
    "Describing": "describe.audit describe.table1 describe.ranking describe.propensity",
    "Tests and effect sizes": "describe.association_tests describe.location_tests describe.counts stats",
    "Pictures": "describe.pictures",
    "Time to an event": "describe.survival models.cox",
    "Regression": "models",
    "Prediction": "predict describe.roc calculator",
    "Notes and images": "extract",
    "Tables and reports": "tables report core.table core.style",
    "Errors": "core.errors",
    "Results and the package": "",
}

# Heading: the class whose members it lists.
CLASSES = {
    "Cohort": "Cohort",
    "Codebook": "Codebook",
    "Recipe": "Recipe",
    "Table": "Table",
    "Figure": "plots.figure:Figure",
    "Report": "Report",
    "Every result": "Result",
    "From `Cohort.flow`": "data.flow:Flow",
    "From `audit`": "describe.audit.result:Audit",
    "From `table1`": "describe.table1.result:Table1",
    "From `rank_features`": "describe.ranking.result:Ranking",
    "From a test or an effect size": "describe.inference:Inference",
    "From `roc`": "describe.roc:Roc",
    "From `two_by_two`, `mantelhaen_test` and `diagnostic_accuracy`": "describe.measures:Measures",
    "From `glm` and `coxph`": "models.glm:Fit",
    "From a fit's `curve`": "models.curve:EffectCurve",
    "From `table2`, `subgroups` and `model_table`": "models.effects:EffectTable",
    "From `check_model`": "models.checks:ModelChecks",
    "From `survfit`": "describe.survival:Survival",
    "From `mice` and `as_imputed`": "data.imputed:Imputed",
    "From `svydesign` and `propensity_weights`": "data.survey:Survey",
    "From `propensity_weights` alone": "describe.propensity:Propensity",
    "From `compare_models`, and `validate` on held-out rows": "predict.assessment:Assessment",
    "From `compare_models` alone": "predict.comparison:Comparison",
    "From `validate` by the bootstrap": "predict.optimism:Optimism",
    "From `side_by_side`": "predict.protocols:SideBySide",
    "From `fit_model`": "predict.predictor:Predictor",
    "From `select_features`": "predict.selection.result:Selection",
    "From `explain`": "predict.explanation:Importance",
    "From `explain` with SHAP": "predict.explanation:Attribution",
    "From `calculator`": "calculator.risk:Calculator",
    "From `train_segmenter`": "extract.images.segmenter:Segmenter",
}

# Members that serve other parts of the package, not its users.
INTERNAL = {
    *("account", "caveats", "changed", "compiled", "declared", "draw", "effects", "estimates", "features"),
    *("finished", "has_interval", "inputs", "limits_in_words", "pages", "reworded", "sampling", "savefig", "set"),
    *("tallies", "topics"),
}
IN_EVERY_RESULT = {"tidy", "glance", "methods", "table", "inline", "save"}


def summary(docstring: str) -> str:
    """The first sentence, as Markdown that can stand in a table's cell."""
    paragraph = " ".join(docstring.strip().split("\n\n")[0].split())
    sentence = re.split(r"(?<=[.?])\s+(?=[A-Z`:])", paragraph)[0]
    return re.sub(r":\w+:(?=`)", "", sentence).replace("``", "`").replace("|", r"\|")


def signature(function: Callable[..., Any]) -> str:
    """Names and defaults. Annotations are left out, because Python's versions print them differently."""
    own = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in own if parameter.name != "self"]
    return str(inspect.Signature(bare)).replace("'", '"').replace("<factory>", "...")


def name_row(name: str, value: Any) -> str:
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    arguments = signature(value) if callable(value) and not (is_error or inspect.isabstract(value)) else ""
    line = "The installed version, as text." if name == "__version__" else summary(value.__doc__ or "")
    return f"| `{name}{arguments}` | {line} |"


def public_names() -> Iterator[tuple[str, Any]]:
    """Each name of ``__all__``, with a module's own functions after it."""
    for name in sorted(cs.__all__, key=str.lower):
        yield name, (value := getattr(cs, name))
        if inspect.ismodule(value):
            for inner, function in inspect.getmembers(value, inspect.isfunction):
                if function.__module__ == value.__name__ and not inner.startswith("_"):
                    yield f"{name}.{inner}", function


def group_of(value: Any) -> str:
    module = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "cardiostat.")
    return next(
        heading
        for heading, starts in GROUPS.items()
        if module.startswith(tuple(f"cardiostat.{start}" for start in starts.split(" ")))
    )


def member_rows(owner: type) -> Iterator[str]:
    """The methods and properties that a class defines itself, in the order of its source."""
    skipped = INTERNAL | (IN_EVERY_RESULT if cs.Result in owner.__mro__[1:] else set())
    for name, member in vars(owner).items():
        is_method = inspect.isfunction(member)
        if name.startswith("_") or name in skipped or not (is_method or isinstance(member, property | cached_property)):
            continue
        # Designs and imputations repeat the cohort's verbs.
        docstring = member.__doc__ or (name in vars(cs.Cohort) and vars(cs.Cohort)[name].__doc__)
        line = summary(docstring or "")
        yield f"| `{name}{signature(member) if is_method else ''}` | {line} |"


def section(heading: str, rows: list[str]) -> str:
    return "\n".join([heading, "", "| name | what it is |", "| --- | --- |", *rows])


def page() -> str:
    """The text of the whole page."""
    groups: dict[str, list[str]] = {heading: [] for heading in GROUPS}
    for name, value in public_names():
        groups[group_of(value)].append(name_row(name, value))
    parts = [INTRODUCTION, *(section(f"## {heading}", rows) for heading, rows in groups.items())]
    parts.append(
        "## Methods and properties\n\nA name without brackets is a property. Every result also has `findings`."
    )
    for heading, path in CLASSES.items():
        owner = resolve_name(f"cardiostat.{path}" if ":" in path else f"cardiostat:{path}")
        parts.append(section(f"### {heading}", list(member_rows(owner))))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
