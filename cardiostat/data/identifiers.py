"""Which of a cohort's identifiers is the patients'."""

from collections.abc import Collection, Iterable

import pandas as pd

from cardiostat.data import kinds

FEWEST_PATIENTS = 20  # under which a plain "id" that repeats is more likely a site's


def possible_identifiers(names: Collection[str], declared: Collection[str]) -> list[str]:
    """By their names. Without a plainer identifier, a registry's number or the patient's name has to serve."""
    plain = [name for name in names if kinds.named_like_id(name) or name in declared]
    return plain or [name for name in names if kinds.named_like_number(name) or kinds.named_like_full_name(name)]


def in_index(index: pd.Index, columns: Iterable[str]) -> list[str]:
    """The levels of a DataFrame's index that are named as identifiers."""
    return [name for name in index.names if isinstance(name, str) and kinds.named_like_id(name) and name not in columns]


def finest_repeating(identifiers: dict[str, pd.Index]) -> str | None:
    counts = {name: values.nunique() for name, values in identifiers.items() if not values.is_unique}
    counts = {name: n for name, n in counts.items() if n >= FEWEST_PATIENTS or kinds.named_like_person(name)}
    return max(counts, key=counts.__getitem__, default=None)


def of_patients(identifiers: dict[str, pd.Index]) -> str | None:
    """Given the known values of each identifier: the patients', if some patient has several rows."""
    if people := {name: values for name, values in identifiers.items() if kinds.named_like_person(name)}:
        return finest_repeating(people)
    plain = {name: values for name, values in identifiers.items() if kinds.named_only_id(name)}
    if any(values.is_unique for values in plain.values()):
        # Beside a number for each row, a case's number marks its matched controls.
        return finest_repeating({name: values for name, values in plain.items() if "case" not in name.casefold()})
    if plain:
        return finest_repeating(plain)
    others = {name: values for name, values in identifiers.items() if not kinds.named_like_other_unit(name)}
    return finest_repeating(others)
