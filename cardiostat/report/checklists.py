"""Which items of a reporting guideline a report's results cover. The wording of the items is ours."""

from collections.abc import Mapping, Sequence

from cardiostat.core.table import Row, Table, cell, header
from cardiostat.core.words import join
from cardiostat.tables.rendered import RenderedTable

# Number, subject, the topics that bear on it, and what the author must supply even then; or all of it, if none does.
Item = tuple[str, str, str, str]
_STROBE: tuple[Item, ...] = (
    ("1", "Title and abstract", "", "Name the design, and summarise what was done and found"),
    ("2, 3", "Background and aims", "", "Why the study was needed, and the hypotheses set in advance"),
    ("4, 5", "Design and setting", "", "The design, places and dates"),
    ("6", "Who was eligible", "flow", "How patients were found, followed or matched"),
    (
        "7, 8",
        "Variables and their measurement",
        "",
        "Define outcomes, exposures and confounders, and give their sources",
    ),
    ("9", "Bias", "audit", "Likely biases, and what was done about them"),
    ("10", "Study size", "size", ""),
    ("11", "Handling of measurements", "effects", "The reason for any bands"),
    ("12a", "Statistical methods", "methods", "Why these confounders"),
    ("12b", "Methods for subgroups", "subgroups", ""),
    ("12c", "Missing data", "characteristics effects imputation", ""),
    ("12d", "Follow-up, matching or sampling", "survival weights", "Losses to follow-up"),
    ("12e", "Sensitivity analyses", "sensitivity imputation", ""),
    ("13", "Numbers at each stage, with reasons", "flow", ""),
    ("14a, b", "Characteristics, and missing values", "characteristics", ""),
    ("14c", "Time followed", "survival", ""),
    ("15", "Numbers of events", "effects survival", ""),
    ("16", "Crude and adjusted estimates, with limits", "effects", "Absolute risks, where they help"),
    ("17", "Other analyses", "subgroups sensitivity", ""),
    ("18 to 21", "Discussion", "", "Key results, limitations, interpretation, and to whom they apply"),
    ("22", "Funding", "", "Funders and their part"),
)
_TRIPOD: tuple[Item, ...] = (
    ("1, 2", "Title and abstract", "", "Say that a model was developed or evaluated, for whom and for what"),
    ("3, 4", "Background and aims", "", "The clinical need, intended users, known inequalities, and aims"),
    ("5", "Data", "", "Sources and dates"),
    ("6", "Participants", "flow", "Setting, and treatments received"),
    ("7", "Preparation of the data", "performance model audit", ""),
    ("8", "Outcome", "", "Its definition, timing and assessors, and whether they were blind"),
    ("9", "Predictors", "selection", "Why these candidates, and how and when each was measured"),
    ("10", "Study size", "size", ""),
    ("11", "Missing data", "performance model imputation", ""),
    ("12", "Analysis: models, tuning, validation, metrics", "performance", "Why these kinds of model"),
    ("13", "Unequal classes", "performance", "The reason for any class weights"),
    ("14", "Fairness", "fairness", "Which groups matter here, and why"),
    ("15", "The model's output and threshold", "performance model", "The clinical reason for the threshold"),
    ("16", "Development against evaluation data", "external", "Differences in setting, eligibility and measurement"),
    ("17 to 19", "Ethics, openness, patient involvement", "", "Approval, funding, protocol, sharing of data and code"),
    ("20a", "Flow of participants", "flow", ""),
    ("20b, c", "Characteristics", "characteristics", ""),
    ("21", "Patients and events in each analysis", "performance model", ""),
    ("22", "The full model", "model", "How others can get it"),
    ("23a", "Performance, with limits", "performance", ""),
    ("23b", "Performance across groups or sites", "fairness", ""),
    ("24", "Updating", "", "Any recalibration, and its results"),
    ("25 to 27", "Discussion", "", "Interpretation, limitations, and use in practice"),
)
# Name: title, source, items, and the topics that call for it.
CHECKLISTS = {
    "strobe": ("STROBE", "von Elm and others, Lancet 2007;370:1453-1457", _STROBE, "characteristics effects survival"),
    "tripod": ("TRIPOD+AI", "Collins and others, BMJ 2024;385:e078378", _TRIPOD, "performance model selection"),
}


def called_for(places: Mapping[str, Sequence[str]]) -> list[str]:
    return [name for name, (*_, topics) in CHECKLISTS.items() if any(topic in places for topic in topics.split())]


def checklist(name: str, places: Mapping[str, Sequence[str]]) -> Table:
    """``places`` says where in the report each topic stands."""
    title, source, items, _ = CHECKLISTS[name]
    rows = []
    for number, subject, topics, rest in items:
        where = dict.fromkeys(place for topic in topics.split() for place in places.get(topic, ()))
        owed = rest if where or not topics else "All of it, if it applies"
        rows.append(Row(tuple(map(cell, (number, subject, join(where, 4), owed))), key=(number,)))
    headers = tuple(header(text, align="left") for text in ("Item", "Subject", "Covered by", "The author must supply"))
    note = f"Item numbers follow {source}. The wording is a summary; journals ask for the official form."
    return RenderedTable(headers, tuple(rows), f"{title} items", (note,))
