"""What is known about one variable."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, get_args

import numpy as np

from cardiostat.core.arguments import conform
from cardiostat.core.errors import DataError, OptionError, check_choice, suggest
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.words import quoted

Kind = Literal["continuous", "binary", "categorical", "identifier", "date", "text", "non-numeric"]
Direction = Literal["positive", "negative"]
ANALYSABLE = ("continuous", "binary", "categorical")
EVENT_WORDS = frozenset({"1", "true", "yes", "positive", "present", "checked", "ticked", "selected"})
_SPAN_END = re.compile(r"[+-]?(?:inf|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)")
NO_EVENT_WORDS = frozenset({"0", "false", "no", "negative", "absent", "unchecked", "unticked", "not selected"})


def level_text(value: object) -> str:
    """A value as a level's label, so that 1, 1.0 and "1" are one level."""
    if isinstance(value, float | np.floating):
        return str(int(value)) if float(value).is_integer() and abs(float(value)) < 1e15 else str(value)
    return str(value)


@dataclass(frozen=True)
class Variable:
    """One entry of a codebook. Whatever is left unset is inferred from the data.

    ``levels`` are labels in order; ``codes``, if given, are the values that stand for them in the data.
    ``missing`` lists values that mean "not known". ``range`` is the plausible range, ``cuts`` are clinical
    cut points, and ``direction`` is the expected sign of the association with the outcome.

    >>> Variable("smoking", levels=("never", "former", "current"), codes=(1, 2, 3), missing=(9,)).level(2)
    'former'
    """

    name: str
    label: str = ""
    unit: str = ""
    kind: Kind | None = None
    levels: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    ordered: bool = False
    reference: str | None = None
    event: str | None = None
    missing: tuple[str, ...] = ()
    range: tuple[float, float] | None = None
    cuts: tuple[float, ...] = ()
    direction: Direction | None = None
    findings: tuple[Finding, ...] = field(default=(), compare=False, repr=False)
    # 0 and 1 are a number in a formula, as in R, unless the user or the column's type made them a category.
    is_category: bool = field(default=False, compare=False, repr=False)
    # The least and greatest values that a model was trained on. In new data, a 99 between them is no code.
    trained_span: tuple[float, float] | None = field(default=None, compare=False, repr=False)

    # Levels that are one patient's text, each with the label that analyses print in its place.
    remarks: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        def put(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        for name, wanted in (("label", str), ("unit", str), ("ordered", bool)):
            if type(value := getattr(self, name)) is not wanted:
                put(name, wanted() if value is None else conform(f"The {name} of '{self.name}'", value, wanted))
        if isinstance(self.levels, Mapping):
            put("codes", tuple(self.levels))
            put("levels", tuple(self.levels.values()))
        for name in ("levels", "codes", "missing"):
            values = getattr(self, name)
            if not isinstance(values, tuple):
                values = () if values is None else conform(f"The {name} of '{self.name}'", values, Sequence[object])
            put(name, tuple(map(level_text, values)))
        for name in ("reference", "event"):
            if getattr(self, name) is not None:
                put(name, self.level(getattr(self, name)) if self.levels else level_text(getattr(self, name)))
        if self.range is not None or not isinstance(self.cuts, tuple) or self.cuts:
            try:
                put("cuts", tuple(sorted(map(float, self.cuts))))
                put("range", None if self.range is None or not len(self.range) else _limits(*self.range))
            except (TypeError, ValueError) as error:
                raise OptionError(
                    f"The range of '{self.name}' must be (lowest, highest), and its cuts a list of numbers."
                ) from error
        self._check()

    def _check(self) -> None:
        if self.kind is not None:
            check_choice(f"The kind of '{self.name}'", self.kind, get_args(Kind))
        if self.direction is not None:
            check_choice(f"The direction of '{self.name}'", self.direction, get_args(Direction))
        if self.codes and len(self.codes) != len(self.levels):
            raise OptionError(f"'{self.name}' has {len(self.levels)} levels but {len(self.codes)} codes.")
        for values in (self.levels, self.codes):
            if len(set(values)) < len(values):
                twice = next(value for value in values if values.count(value) > 1)
                raise OptionError(f"The levels of '{self.name}' list '{twice}' twice. Give each level once.")

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def running_title(self) -> str:
        """The title inside a sentence: a label loses its capital, unless it starts with an abbreviation."""
        first = self.label.partition(" ")[0]
        return self.label[0].lower() + self.label[1:] if len(first) > 1 and first[1:].islower() else self.title

    @property
    def title_with_unit(self) -> str:
        return f"{self.title}, {self.unit}" if self.unit else self.title

    @property
    def is_factor(self) -> bool:
        return self.kind in ("binary", "categorical")

    def positions(self, codes_first: bool = False) -> dict[str, int]:
        """Each level's place, by its label and by its code. A text that is both counts as the label by default."""
        rising = (self.levels, self.codes) if codes_first else (self.codes, self.levels)
        return {text: place for texts in rising for place, text in enumerate(texts)}

    def reference_first(self) -> list[str]:
        """The levels as R would have them, with a declared reference at the front."""
        return sorted(self.levels, key=lambda level: level != self.reference)

    def missing_spans(self) -> list[tuple[float, float]]:
        """The numeric missing codes, each as a span; ``"90 to 99"`` covers all between."""
        ends = [code.split(" to ") for code in self.missing]
        return [(float(each[0]), float(each[-1])) for each in ends if all(map(_SPAN_END.fullmatch, each))]

    def means_missing(self, value: float | str) -> bool:
        return (
            value in self.missing if isinstance(value, str) else any(a <= value <= b for a, b in self.missing_spans())
        )

    def noting(self, code: str, message: str) -> "Variable":
        return replace(self, findings=distinct((*self.findings, Finding(code, (self.name,), message))))

    def level(self, value: object) -> str:
        """The level that a label or a code names, in any letter case."""
        text, places = level_text(value), self.positions()
        if text in places:
            return self.levels[places[text]]
        alike = {place for known, place in places.items() if known.casefold() == text.casefold()}
        if not alike and len(self.levels) == 2:
            words = next((words for words in (EVENT_WORDS, NO_EVENT_WORDS) if text.casefold() in words), frozenset())
            alike = {place for place, level in enumerate(self.levels) if level.casefold() in words and self.is_yes_no}
        if len(alike) != 1:
            raise DataError(
                f"'{self.name}' has no level '{text}'. "
                f"Its levels are {quoted(self.levels)}.{suggest(text, self.levels)}"
            )
        return self.levels[alike.pop()]

    @property
    def is_yes_no(self) -> bool:
        words = {level.casefold() for level in self.levels}
        return len(self.levels) == 2 and bool(words & EVENT_WORDS) and bool(words & NO_EVENT_WORDS)

    def known_event(self) -> str | None:
        """The declared event; else the yes of yes/no, the 1 of the codes 0/1, or the top of an ordered pair."""
        if self.event is not None or len(self.levels) != 2:
            return self.event
        if self.is_yes_no:
            return next(level for level in self.levels if level.casefold() in EVENT_WORDS)
        if set(self.codes) == {"0", "1"}:
            return self.levels[self.codes.index("1")]
        return self.levels[1] if self.ordered else None

    def marked_level(self) -> str:
        """The level of a binary variable that a single row or a single sign is about."""
        return self.known_event() or next(level for level in reversed(self.levels) if level != self.reference)

    def marked_title(self, title: str) -> str:
        """The title with the marked level, unless that goes without saying."""
        level = self.marked_level()
        obvious = level in ("Y", "y") or (self.is_yes_no and level.casefold() in EVENT_WORDS)
        return title if obvious else f"{title}: {level}"

    def updated(self, **changes: Any) -> "Variable":
        known = [entry.name for entry in fields(self) if entry.repr][1:]
        if unknown := [key for key in changes if key not in known]:
            raise OptionError(f"A codebook entry has no field '{unknown[0]}'. Its fields are {quoted(known, 20)}.")
        if changes.get("levels") is not None and not isinstance(changes["levels"], Mapping):
            changes["levels"] = conform(f"The levels of '{self.name}'", changes["levels"], Sequence[object])
        if "levels" in changes:
            # New levels outdate the kind, and keep their codes only if they are the old ones reordered.
            labels = (
                []
                if isinstance(changes["levels"], Mapping)
                else list(map(level_text, () if changes["levels"] is None else changes["levels"]))
            )
            code_of = dict(zip(self.levels, self.codes, strict=False))
            changes = {
                "kind": None,
                "codes": [code_of[x] for x in labels] if set(labels) <= set(code_of) else (),
            } | changes
            if isinstance(changes["levels"], Mapping) and self.codes:
                # The event and the reference follow their codes to the new labels.
                label_of = {level_text(code): level_text(label) for code, label in changes["levels"].items()}
                kept = {key: label_of.get(code_of.get(getattr(self, key), "")) for key in ("reference", "event")}
                changes = kept | changes
            changes |= {"remarks": (), "findings": tuple(f for f in self.findings if f.code != "remark-as-level")}
        if "kind" in changes:
            kept_findings = changes.get("findings", self.findings)
            changes["findings"] = tuple(f for f in kept_findings if f.code not in ("coded-as-category", "non-numeric"))
        return replace(self, **changes)


def _limits(low: float | None, high: float | None) -> tuple[float, float]:
    limits = (-math.inf if low is None else float(low), math.inf if high is None else float(high))
    if not limits[0] <= limits[1]:
        raise ValueError(limits)
    return limits
