"""Errors that name the column and the value, then the way out."""

from collections.abc import Hashable, Iterable
from difflib import get_close_matches
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType


class CardiostatError(Exception):
    """The base of every error that cardiostat raises on purpose."""

    without_cells: str | None = None  # the message less the patients' cells that it quotes, if it does

    def for_document(self) -> str:
        """The message as a table or a report may give it."""
        return self.without_cells or str(self)


class DataError(CardiostatError, ValueError):
    """The data cannot give what was asked of them."""


class FormulaError(CardiostatError, ValueError):
    """A formula cannot be read, or names something that does not exist."""


class OptionError(CardiostatError, ValueError):
    """An argument has a value that the function does not take."""


class FileError(CardiostatError):
    """A file cannot be read or written."""


def suggest(word: object, known: Iterable[object]) -> str:
    """A "Did you mean" sentence with a leading space, or nothing where no name is close."""
    by_folded = {str(name).casefold(): name for name in known}
    close = get_close_matches(str(word).casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[close[0]]}'?" if close else ""


def check_choice(option: str, value: object, choices: Iterable[object]) -> None:
    allowed = list(choices)
    if not isinstance(value, Hashable) or value not in allowed:
        raise OptionError(f"{option} cannot be {value!r}. Choose from {', '.join(map(repr, allowed))}.")


def check_fraction(option: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise OptionError(f"{option} must be a number between 0 and 1, not {value!r}.")


def check_count(option: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{option} must be a whole number of at least {least}, not {value!r}.")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise CardiostatError(
            f'{purpose} needs {module}. In the cardiostat folder, run: pip install ".[{extra}]"'
        ) from error
