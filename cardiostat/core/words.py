"""Pieces of English for messages and footnotes."""

from collections.abc import Iterable


def join(items: Iterable[object], most: int = 8, last: str = "and") -> str:
    """``a, b and c``; past ``most`` items, the rest are counted."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def quoted(items: Iterable[object], most: int = 8, last: str = "and") -> str:
    return join((f"'{item}'" for item in items), most, last)


def plural(count: float, noun: str, nouns: str | None = None) -> str:
    return f"{int(count):,} {noun if count == 1 else nouns or noun + 's'}"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def as_list(names: str | Iterable[str] | None) -> list[str]:
    """One name, several or none, as a list."""
    return [] if names is None else [names] if isinstance(names, str) else list(names)
