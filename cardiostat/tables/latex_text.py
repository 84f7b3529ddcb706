"""Any text as LaTeX that compiles under each engine, with no package for its signs."""

import re
import unicodedata
from functools import cache

from pylatexenc.latexencode import get_builtin_uni2latex_dict

from cardiostat.tables.layout import printable

_PLAIN = re.compile(r"[0-9A-Za-z .,:;()/=+-]*")
# Less those whose commands exist in plain LaTeX, and yet fail there.
_KNOWN = {code: latex for code, latex in get_builtin_uni2latex_dict().items() if chr(code) not in "⊏⊐⟿♭♮♯"}
_ALWAYS_DEFINED = re.compile(
    "[\x00-\u0148\u014a-\u017f\u0391-\u03c9\u2010-\u2026\u2030-\u2033\u2070-\u208e€™←↑→↓−≤≥≠≈∞√]"
)
_NEEDS_T1 = re.compile(r"\\(?:k|D[HJ]|d[hj]|TH|th|NG|ng|guil\w+|quote\w+base)\b")
_DEFINITIONS = {
    # A Unicode engine gets the sign itself, and so does pdfLaTeX where a package has set it up.
    r"\UnicodeOr": r"\protected\def\UnicodeOr#1#2{\ifdefined\Umathchar#1\else\ifcsname u8:\detokenize{#1}\endcsname"
    r"#1\else#2\fi\fi}",
    # TeX's own accents cannot stand on a letter that has one already.
    r"\MarkAbove": r"\protected\def\MarkAbove#1#2{\leavevmode\vbox{\baselineskip0pt\lineskip-1.05ex\lineskiplimit0pt"
    r"\ialign{##\crcr\hidewidth#1\hidewidth\crcr#2\crcr}}}",
}
_TICK = r"\ifdefined\checkmark\ensuremath{\checkmark}\else\ensuremath{\surd}\fi"
_CROSS = r"\ensuremath{\times}"
_SIGNS = {
    # What TeX would curl, read as an option, or set as another sign.
    '"': r"\texttt{\char34}",
    "'": r"\textquotesingle",
    "`": r"\textasciigrave",
    "|": r"\textbar",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "·": r"\ensuremath{\cdot}",
    "\u202f": r"\,",
    "\n": " ",
    # What pylatexenc lacks, or gives in a form that only mathematics takes.
    "ș": r"\textcommabelow{s}",
    "ț": r"\textcommabelow{t}",
    "ɛ": r"\ensuremath{\varepsilon}",
    "ΐ": r"\ensuremath{\acute{\ddot{\iota}}}",
    "\u2011": r"\mbox{-}",
    "\u03d2": r"\ensuremath{\Upsilon}",
    "♀": r"\MarkAbove{\raise.72ex\hbox{$\circ$}}{\lower.3ex\hbox{$\scriptstyle+$}}",
    "♂": r"\mbox{$\circ$\kern-.2em\raise.75ex\hbox{$\scriptscriptstyle\nearrow$}}",
    "☐": r"\fboxsep1pt\fbox{\phantom{x}}",
    **dict.fromkeys("✓✔✅☑", _TICK),
    **dict.fromkeys("✕✖✗✘❌☒", _CROSS),
    **dict.fromkeys("●⚫", r"\textbullet"),
    **dict.fromkeys("★☆", r"\ensuremath{\star}"),
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c", "`'^~=u.\"rHv", strict=True))
_BELOW = {"\u0323": "d", "\u0326": "textcommabelow", "\u0327": "c", "\u0328": "k", "\u0331": "b"}
_HOOK, _HORN = "\u0309", "\u031b"


def _accented(sign: str) -> str | None:
    """A Latin letter built up from its marks, as those of Vietnamese must be."""
    letter, *marks = list(unicodedata.normalize("NFD", sign))
    if not (marks and letter.isascii() and letter.isalpha() and set(marks) <= {*_ACCENTS, *_BELOW, _HOOK, _HORN}):
        return None
    above = [mark for mark in marks if mark in _ACCENTS or mark == _HOOK]
    built = r"\i" if letter == "i" and above else letter
    for mark in above:
        accent = r"\raise1.1ex\hbox{$\scriptscriptstyle?$}" if mark == _HOOK else rf"\{_ACCENTS[mark]}{{}}"
        built = rf"\MarkAbove{{{accent}}}{{{built}}}"
    for mark in marks:
        if mark in _BELOW:
            built = rf"\{_BELOW[mark]}{{{built}}}"
    if _HORN in marks:
        height = "0ex" if letter.isupper() else "-.35ex"
        built += rf"\kern-.15em\raise{height}\hbox{{\textquoteright}}\kern-.08em"
    return built


def _in_t1(latex: str) -> str:
    """LaTeX's default fonts lack letters such as Đ."""
    return rf"\ifdefined\Umathchar\else\fontencoding{{T1}}\selectfont\fi {latex}" if _NEEDS_T1.search(latex) else latex


@cache
def _sign(sign: str) -> str:
    if sign in _SIGNS:
        return f"{{{_SIGNS[sign]}}}" if _SIGNS[sign].startswith("\\") else _SIGNS[sign]
    known = _KNOWN.get(ord(sign))
    if sign.isascii() and known is None:
        return sign
    if known is not None and _ALWAYS_DEFINED.match(sign):
        latex = _in_t1(known)
        return f"{{{latex}}}" if re.search(r"\\[A-Za-z]+$|^\\ifdefined", latex) else latex
    if built := _accented(sign):
        return rf"{{\ifdefined\Umathchar {sign}\else {_in_t1(built)}\fi}}"
    if unicodedata.category(sign) == "Cf" or "\ufe00" <= sign <= "\ufe0f":
        return ""  # joiners and selectors, which have no shape
    # The code point is ugly, but it is there to be seen, where a sign that was left out is not.
    latex = rf"\UnicodeOr{{{sign}}}{{[U+{ord(sign):04X}]\allowbreak}}"
    if known is not None and not unicodedata.name(sign, "").startswith(("CYRILLIC", "COMBINING")):
        needed = dict.fromkeys(re.findall(r"\\[A-Za-z]+", known))
        fallback, latex = latex, _in_t1(known)
        for command in needed:
            latex = rf"\ifdefined{command} {latex}\else{fallback}\fi" if command != r"\ensuremath" else latex
    return f"{{{latex}}}"


def escape(text: str) -> str:
    escaped = text if _PLAIN.fullmatch(text) else "".join(map(_sign, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"([-,])(?=\1)", r"\1{}", escaped)


def definitions(latex: str) -> str:
    """The lines that define those of our commands which this text uses."""
    return "".join(f"{line}\n" for command, line in _DEFINITIONS.items() if command in latex)
