"""The fields that a model needs, and what a visitor typed into them."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from cardiostat.core.errors import DataError
from cardiostat.data.cohort import Cohort
from cardiostat.data.flow import Derivation, Seen
from cardiostat.data.frames import Names
from cardiostat.data.kinds import NUMBER
from cardiostat.data.scope import Scope


@dataclass(frozen=True)
class Field:
    """``key`` names it in the page, where a column's own name might not be safe."""

    key: str
    seen: Seen

    @property
    def hint(self) -> str:
        limits = self.seen.variable.range
        return f"{limits[0]:g} to {limits[1]:g}" if limits and math.isfinite(limits[1] - limits[0]) else ""

    def read(self, typed: str) -> float | str:
        """The value; a ``ValueError`` carries the message for the visitor."""
        entry, text = self.seen.variable, typed.strip().replace("−", "-")
        if entry.is_factor:
            if typed not in entry.levels:
                raise ValueError("Choose one of the options.")
            return typed
        if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
            raise ValueError("A comma here could mean two things. Use a point for decimals, and nothing for thousands.")
        if not NUMBER.fullmatch(text := text.replace(",", ".")) or not math.isfinite(value := float(text)):
            raise ValueError(f"Enter a number{f' in {entry.unit}' * bool(entry.unit)}.")
        if entry.range and not entry.range[0] <= value <= entry.range[1]:
            raise ValueError(f"Enter a value from {entry.range[0]:g} to {entry.range[1]:g} {entry.unit}".strip() + ".")
        if entry.means_missing(value):
            raise ValueError("That is a code for a missing value. Enter the measurement.")
        return value


@dataclass(frozen=True)
class Form:
    """``derivations`` lead from the fields to the model's ``inputs``."""

    fields: tuple[Field, ...]
    derivations: tuple[Derivation, ...]
    inputs: tuple[Seen, ...]

    def read(self, typed: Mapping[str, object]) -> tuple[dict[str, float | str], dict[str, str]]:
        """From text by key: the values by variable, and the messages by key."""
        values, errors = {}, {}
        for field in self.fields:
            try:
                values[field.seen.variable.name] = field.read(str(typed.get(field.key, "")))
            except ValueError as error:
                errors[field.key] = str(error)
        return values, errors

    def checked(self, given: Mapping[str, float | str]) -> dict[str, float | str]:
        """Values by variable, held to the same rules as the page's fields."""
        names, values = Names(given), {}
        for field in self.fields:
            entry = field.seen.variable
            value = given[names.get(entry.name)]
            try:
                values[entry.name] = field.read(entry.level(value) if entry.is_factor else str(value))
            except DataError:
                raise
            except ValueError as error:
                raise DataError(f"'{entry.name}' cannot be {value!r}. {error}") from None
        return values

    def patient(self, values: Mapping[str, float | str]) -> Cohort:
        cohort = Cohort(dict(values), [field.seen.variable.updated(missing=()) for field in self.fields])
        for derivation in self.derivations:
            cohort = derivation.redo(cohort)
        return cohort

    def notices(self, values: Mapping[str, float | str], patient: Cohort) -> list[str]:
        """About each typed or derived measurement that lies beyond the training patients'."""
        known = {field.seen.variable.name: (field.seen, values[field.seen.variable.name]) for field in self.fields}
        known |= {
            x.variable.name: (x, patient[x.variable.name].iloc[0]) for x in self.inputs if not x.variable.is_factor
        }
        return [
            f"{seen.variable.title} ({float(value):.4g}) lies outside the training data, {seen.low:.4g} to "
            f"{seen.high:.4g}{f' {seen.variable.unit}' * bool(seen.variable.unit)}. The risk is an extrapolation."
            for seen, value in known.values()
            if not seen.variable.is_factor and not seen.low <= float(value) <= seen.high
        ]


def build_form(scope: Scope, inputs: Iterable[Seen]) -> Form:
    """Walk the cohort's log backward, putting its sources in the place of each derived variable."""
    inputs = tuple(inputs)
    needed, derivations = {seen.variable.name: seen for seen in inputs}, []
    for step in reversed(scope.cohort.log):
        if (made := step.derivation) and made.name in needed:
            derivations.append(made)
            sources = {seen.variable.name: seen for seen in made.sources}
            # A variable that the model also takes as it stands keeps the range of the model's own rows.
            kept = {name: needed[name] for name in sources if name in needed and name != made.name}
            needed = {
                k: v
                for name, seen in needed.items()
                for k, v in (sources if name == made.name else {name: seen}).items()
            } | kept
    fields = tuple(Field(f"f{index}", seen) for index, seen in enumerate(needed.values()))
    return Form(fields, tuple(reversed(derivations)), inputs)
