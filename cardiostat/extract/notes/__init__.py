"""Report text into columns, by rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.errors import DataError, OptionError, check_choice
from cardiostat.core.finding import Finding
from cardiostat.core.progress import progress
from cardiostat.core.words import as_list, join, plural, quoted
from cardiostat.data.cohort import Cohort, Data, as_cohort
from cardiostat.data.flow import Step
from cardiostat.data.frames import Names
from cardiostat.data.scope import Several
from cardiostat.data.variable import Variable
from cardiostat.extract.notes.statements import Reader, Statement, settle

LONGEST_NOTE = 20_000_000  # characters
_YES_NO = {
    "hypertension": "Hypertension",
    "diabetes": "Diabetes",
    "hypercholesterolaemia": "Hypercholesterolaemia",
    "family_history": "Family history of coronary disease",
    "prior_cad": "Prior coronary disease",
    "beta_blocker": "Beta blocker",
    "calcium_channel_blocker": "Calcium channel blocker",
    "ace_arb": "ACE inhibitor or ARB",
    "antiplatelet": "Antiplatelet",
    "nitrate": "Nitrate",
    "statin": "Statin",
    "diuretic": "Diuretic",
}
_OTHERS = (
    Variable("sex", "Sex", levels=("female", "male")),
    Variable("age", "Age", "years", "continuous"),
    Variable("weight", "Weight", "kg", "continuous"),
    Variable("smoking", "Smoking", levels=("never", "former", "current")),
    Variable("result", "Result of the test", levels=("negative", "positive"), event="positive"),
)
Terms = Mapping[str, Sequence[str] | str] | None


def _own_terms(terms: Terms) -> dict[str, list[str]]:
    own = {name: as_list(listed) for name, listed in terms.items()} if isinstance(terms, Mapping) else {}
    if not isinstance(terms, Mapping | None) or not all(
        isinstance(x, str) and x.strip() for listed in own.values() for x in listed
    ):
        raise OptionError('terms gives words for each field, as in {"hypertension": ["HTA"], "af": ["AF"]}.')
    if fixed := [name for name in own if name in (entry.name for entry in _OTHERS)]:
        raise OptionError(f"Terms can be added to yes/no fields only, not to {quoted(fixed)}.")
    return own


def _read(cohort: Cohort, column: str, terms: Mapping[str, Sequence[str]]) -> Iterator[list[Statement]]:
    notes, reader = cohort[column], Reader(terms)
    if not all(isinstance(note, str) and len(note) <= LONGEST_NOTE for note in notes.dropna()):
        raise DataError(
            f"'{column}' must hold text, of at most {LONGEST_NOTE:,} characters a note. Name the notes' column."
        )
    return (
        list(reader.read(note)) if isinstance(note, str) else []
        for note in progress(notes, len(notes), "Reading notes")
    )


@checked
def text_matches(data: Data, column: str, *, terms: Terms = None) -> pd.DataFrame:
    """The words behind each value of :func:`extract_text`, with their sentences, for review. These are patient rows.

    >>> text_matches({"note": ["Denies HTN."]}, "note")[["field", "value", "words"]].to_numpy().tolist()
    [['hypertension', 'no', 'HTN']]
    """
    cohort = as_cohort(data)
    notes = zip(cohort.data.index, _read(cohort, column, _own_terms(terms)), strict=True)
    records = [(row, own.field, own.value, own.words, own.sentence.strip()) for row, found in notes for own in found]
    return pd.DataFrame(records, columns=["row", "field", "value", "words", "sentence"])


@checked
def extract_text(data: Data, column: str, *, fields: Several = None, terms: Terms = None, prefix: str = "") -> Cohort:
    """The cohort with columns for risk factors, drugs and the test's result, read from English report text.

    What a note does not mention is missing, and so is what it contradicts. ``terms`` adds words to a field, or makes a
    new yes/no field. Denials are found by NegEx (Chapman and others, J Biomed Inform 2001;34:301-310), which needs the
    ``notes`` extra.

    >>> d = extract_text({"note": ["62 yo man, 176 lb. No diabetes. Mother had HTN. On atenolol."]}, "note")
    >>> d.data.loc[0, ["sex", "age", "diabetes", "hypertension", "beta_blocker"]].tolist()
    ['male', np.float64(62.0), 'no', nan, 'yes']
    """
    cohort, own = as_cohort(data), _own_terms(terms)
    column, yes_no = Names(cohort.data.columns).get(column), dict.fromkeys(own, "") | _YES_NO
    known = [*_OTHERS[:-1], *(Variable(x, yes_no[x], levels=("no", "yes")) for x in (_YES_NO | yes_no)), _OTHERS[-1]]
    for name in as_list(fields):
        check_choice("A field", name, (entry.name for entry in known))
    entries = {entry.name: entry for entry in known if fields is None or entry.name in as_list(fields)}
    if clash := [prefix + name for name in entries if prefix + name in cohort.data.columns]:
        raise DataError(f'The data already have {quoted(clash)}. Pass prefix="note_", or name the others in fields=.')
    values: dict[str, list] = {name: [None] * len(cohort) for name in entries}
    conflicts: dict[str, list[int]] = {}
    for row, statements in enumerate(_read(cohort, column, own)):
        for name in {each.field for each in statements}.intersection(entries):
            values[name][row], conflict = settle([each for each in statements if each.field == name])
            if conflict:
                conflicts.setdefault(name, []).append(row + 1)
    made = {
        prefix + name: pd.Categorical(values[name], entry.levels) if entry.levels else pd.array(values[name], float)
        for name, entry in entries.items()
    }
    findings = [
        Finding(
            "conflict",
            (prefix + name,),
            f"'{prefix + name}' is missing in {plural(len(rows), 'row')} whose note says two things (row "
            f"{join(rows, 5)}). "
            "See text_matches().",
        )
        for name in entries
        if (rows := conflicts.get(name))
    ]
    step = Step(f"{join(made, 20)} were read from the text of {column} by rules; what was not mentioned is missing.")
    book = [replace(entry, name=prefix + name) for name, entry in entries.items()]
    return cohort.changed(
        cohort.data.assign(**made), step, [*book, replace(cohort.declared(column), kind="text", levels=())], findings
    )
