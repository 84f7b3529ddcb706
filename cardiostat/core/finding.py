"""Facts about validity that travel with a result."""

from collections.abc import Iterable
from dataclasses import dataclass

from cardiostat.core.terminal import for_terminal


@dataclass(frozen=True)
class Finding:
    """One fact about the validity of a result, with its remedy.

    ``code`` is stable and meant for programs; ``message`` is meant for people.

    >>> import cardiostat as cs
    >>> [(f.code, f.variables) for f in cs.glm("cad ~ thal", cs.datasets.cleveland()).findings]
    [('rows-dropped', ('thal',))]
    """

    code: str
    variables: tuple[str, ...]
    message: str

    def __str__(self) -> str:
        return for_terminal(self.message)


def distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(dict.fromkeys(findings))
