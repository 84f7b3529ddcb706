"""Text for a stream that cannot take all of Unicode, as when output is sent to a file on Windows."""

import re
import sys
import unicodedata

_STAND_INS = {"─": "-", "═": "=", "−": "-", "–": "-", "—": "-", "…": "...", "•": "*", "·": ".", "‡": "#", "×": "x"}
_STAND_INS |= {"≥": ">=", "≤": "<=", "≠": "!=", "≈": "~", "±": "+/-", "∞": "Inf", "→": "->", "²": "2", "’": "'"}


def stream_encoding() -> str:
    return getattr(sys.stdout, "encoding", None) or "utf-8"


def can_write(text: str, encoding: str) -> bool:
    return text.encode(encoding, "replace").decode(encoding) == text


def _stand_in(sign: str, encoding: str) -> str:
    if can_write(sign, encoding):
        return sign
    if sign in _STAND_INS:
        return _STAND_INS[sign]
    if (name := unicodedata.name(sign, "")).startswith("GREEK"):
        return name.split()[-1].lower()
    if letter := re.match(r"LATIN (CAPITAL|SMALL) LETTER (\w) WITH", name):
        return letter[2] if letter[1] == "CAPITAL" else letter[2].lower()
    bare = "".join(part for part in unicodedata.normalize("NFKD", sign) if not unicodedata.combining(part))
    # An escape keeps different levels apart, where question marks would not.
    return bare.encode(encoding, "backslashreplace").decode(encoding)


def writable(text: str, encoding: str) -> str:
    """The text with a stand-in for each sign that the encoding lacks.

    >>> writable("χ² ≥ 3.84", "cp1252")
    'chi² >= 3.84'
    """
    return text if can_write(text, encoding) else "".join(_stand_in(sign, encoding) for sign in text)


def for_terminal(text: str) -> str:
    return writable(text, stream_encoding())
