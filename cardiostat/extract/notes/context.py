"""A note cut into clauses, each of which knows whom it is about, and whether it affirms, denies or doubts a term."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Literal

from cardiostat.core.errors import import_extra
from cardiostat.extract.notes import vocabulary as words

Stance = Literal["yes", "no", "doubt"]
LONGEST = 500  # characters; a longer run without a full stop is cut, which keeps the work linear
LONGEST_ITEM = 5  # words; a longer item of a list is a statement of its own
_MARK = "xxterm"


def pattern(text: str) -> re.Pattern[str]:
    """Whole words, in any letter case."""
    return re.compile(rf"(?<![^\W_])(?:{text})(?![^\W_])", re.IGNORECASE)


_SENTENCE = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\by\.o)(?<!\bwt)(?<!\bWt)[.!](?: +|$)| ?[|•] ?")
_PIECE = re.compile(rf".{{1,{LONGEST}}}$|.{{1,{LONGEST}}}[,;]|.{{1,{LONGEST}}}\s|.{{{LONGEST}}}")
_HEADING = re.compile(r"[\W\d]{0,4}([A-Za-z][A-Za-z /&'()-]{0,40}?) ?:")
_KIN = pattern(f"{words.FAMILY_HISTORY}|family|{words.CLOSE_KIN}|{words.OTHER_PEOPLE}")
_COMPANY = pattern(
    r"(?:lives|attend\w+|arrived(?: \d+)?|accompanied|came|seen|cares|carer) (?:with|by|for) (his |her |their )?\w+"
    r"|(?:father|mother) of \w+"
)
_DENIED_LAST = re.compile(
    rf"(\b(?:no|denies|without)\b[^;]*?),? n?or (?:any )?({words.FAMILY_HISTORY})\b", re.IGNORECASE
)
_ABSENT_LAST = re.compile(
    rf",? and ((?:{words.FAMILY_HISTORY})\b[\w ]{{0,30}}? )((?:all|both|are|were) (?:\w+ )?(?:absent|denied|negative))",
    re.IGNORECASE,
)
_PLAINER = {
    pattern("d/?c'?e?d"): "discontinued",
    pattern("non(diabetic|hypertensive)"): r"non-\1",
    pattern(r"(smok\w+[^.]{0,30}\bs?he) never has"): r"\1 has never smoked",
    pattern("no personal or family history of ([^.,;]{1,40})"): r"no \1; no family history of \1",
    re.compile(r" (?:period(?= [A-Z]|$)|full stop\b)"): ".",  # dictated
    pattern("normotensive"): "non-hypertensive",
    pattern(r"(?:cholesterol|lipids)(?: is| are|:| -)? normal|normal (?:cholesterol|lipids)"): "no hyperlipidaemia",
}
_SECTIONS = {
    "ignored": pattern("allerg(?:y|ies)|intolerances?|plan|recommendations?|advice|operator|sonographer"),
    "denied": pattern("denies|negative for|negatives|not (?:on|taking)|stopped|discontinued|no history of|absent"),
    "family": _KIN,
}
_BREAK = re.compile(
    r";|\b(?:but|however|although|though|whereas|except(?: for)?|apart from|other than|aside from)\b", re.IGNORECASE
)
_ITEM = re.compile(
    r"(,(?!\d)| and | who "
    r"| [-–—] (?!(?:yes|no|no, never|none|nil|neg|pos|never|ex|former|current|normal|absent|present)\w*\W*$))",
    re.IGNORECASE,
)
# An item of a list that makes a statement of its own, so that a denial before it does not reach it.
_OWN = pattern(
    r"^\W*(?:s?he|they|his|her|pt|patient|the patient|has|had|have|is|was|on|takes?|taking|uses|known"
    r"|current(?:ly)?|now|still|with"
    r"|remains|continues|started|treated|positive|pos|previous|prior|s/p|ex|former|non|no|not|never|nil"
    r"|denies|does|type \w+ \w+ on)"
    r"|\d+ ?(?:mg|mcg)|since|controlled|\w+ on \w+|(?:19|20)\d\d|smokes|quit|switched|changed|replaced"
)
_LAST_OF_LIST = pattern("n?or|(?:are|were|all|both) (?:all |both )?(?:denied|absent|negative|excluded)")
_NEW_SUBJECT = pattern(r"^\W*(?:no|not|denies|s?he|has|is|on|takes)")
_PERSON = pattern(f"{words.CLOSE_KIN}|{words.OTHER_PEOPLE}")
_ENDED = pattern(
    "stopped|discontinued|ceased|withdrawn|denied|absent|negative|excluded|ruled out|unknown|not "
    "\\w+|intoleran\\w+|allergy"
)
_PLURAL = pattern("all|both|are|were")
_PATIENT = pattern(
    r"^\W*(?:patient|the patient|pt|pmh|personal|smok\w+|ongoing|ex|non|never|current|former|on|takes|meds"
    r"|medications?)|(?:him|her)self"
)
_PRONOUN = pattern(r"^\W*(?:s?he|they)")


@dataclass(frozen=True)
class Clause:
    """``kin`` names the other person whom it is about, if any. ``section`` is what its heading makes of it."""

    text: str
    sentence: str
    kin: str
    section: str


def _stands_alone(gap: str, item: str, before: str) -> bool:
    if gap == " and " and re.match(r"(?:his|her|previous|prior) ", item, re.IGNORECASE):
        return False
    ends = gap != " and " and _ENDED.search(item) and not _PLURAL.search(item)
    long = gap != " and " and len(item.split()) > LONGEST_ITEM and not _PLURAL.search(item)
    return bool(":" in item or _OWN.search(item) or ends or long or _ENDED.search(before.rpartition(" ")[2]))


def _items(part: str) -> Iterator[tuple[str, str]]:
    """A list stays whole, unless an item of it speaks for itself. Each comes with what stood before it."""
    (first, *rest), lead = _ITEM.split(part), ""
    pairs = list(zip(rest[::2], rest[1::2], strict=True))
    closing = max((index for index, (_, item) in enumerate(pairs) if _LAST_OF_LIST.search(item)), default=-1)
    for index, (gap, item) in enumerate(pairs):
        listed = (
            index <= closing
            and not _NEW_SUBJECT.match(item)
            and (index == closing or len(item.split()) <= LONGEST_ITEM)
        )
        turns = bool(_KIN.search(item)) != bool(_KIN.search(first)) and (_KIN.search(item) or _PATIENT.search(item))
        if turns or (not listed and _stands_alone(gap, item, first)):
            yield lead, first
            lead, first = gap, item
        else:
            first += gap + item
    yield lead, first


def _sentence(text: str, section: str) -> Iterator[Clause]:
    kin, plain = "", _COMPANY.sub(r" \1", text)
    # A list's denial must survive its last item turning to the family.
    plain = _DENIED_LAST.sub(r"\1; no \2", _ABSENT_LAST.sub(r" \2; \1\2", plain))
    for part in _BREAK.split(plain):
        for gap, item in _items(part):
            if found := list(_KIN.finditer(item)):
                # In "diabetic with a family history of stroke", the first words are still the patient's.
                before, after = item[: found[0].start()], item[found[0].start() :]
                if split := re.search(r"\b(?:with|whose|plus)\b[^,]{0,30}$", before, re.IGNORECASE):
                    yield Clause(before[: split.start()], text, kin, section)
                    item = before[split.start() :] + after
                kin = found[-1][0]
            elif gap in (" and ", " who ") and _PERSON.search(kin) and not _PRONOUN.search(item):
                pass  # "his father is diabetic and takes a statin"
            elif _PATIENT.search(item) or _PRONOUN.search(item) or (not gap and section != "family"):
                kin = ""
            yield Clause(item, text, kin or "family" * (section == "family"), section)


def clauses(note: str) -> Iterator[Clause]:
    """A heading governs the rest of its line; alone on a line, the lines up to the next heading or blank."""
    standing = ""
    note = re.sub(r"[ \t\u00a0]+", " ", note.replace("’", "'").replace("\r", ""))
    for shorthand, plain in _PLAINER.items():
        note = shorthand.sub(plain, note)
    for line in re.sub(r"(?i): ?\n ?(?=(?:yes|no|none|nil|unknown)\W{0,2}$)", ": ", note, flags=re.MULTILINE).split(
        "\n"
    ):
        section = standing if line.strip() else ""
        standing = section
        for index, sentence in enumerate(piece for own in _SENTENCE.split(line) for piece in _PIECE.findall(own)):
            alone = index == 0 and line.isupper() and len(line) < 30 and "HISTORY" in line
            if (heading := _HEADING.match(sentence + ":" * alone)) or _PRONOUN.match(sentence):
                section = next((name for name, own in _SECTIONS.items() if heading and own.search(heading[1])), "")
                bare = heading is not None and not line[heading.end() :].strip()
                standing = section if bare or section == standing else ""
            elif index and not standing and not (section == "family" and _KIN.search(sentence)):
                section = ""
            yield from _sentence(sentence, section)


@cache
def _engines() -> tuple[Any, ...]:
    """The tokeniser, and NegEx (Chapman and others, J Biomed Inform 2001;34:301-310) for denials and for doubts."""
    with warnings.catch_warnings(action="ignore"):
        spacy, negation = (import_extra(name, "notes", "Reading notes") for name in ("spacy", "negspacy.negation"))
    language = spacy.blank("en")

    def engine(name: str, phrases: tuple[str, str], pseudo: str) -> Any:
        lists = (*phrases, pseudo, "xxstop")
        keys = ("preceding_negations", "following_negations", "pseudo_negations", "termination")
        terms = {key: text.split(", ") for key, text in zip(keys, lists, strict=True)}
        return negation.Negex(language, name, terms, ent_types=[], extension_name=name, chunk_prefix=[], span_keys=None)

    doubts = engine(
        "cardiostat_doubted",
        words.DOUBTS,
        "not known to, not known for, nothing to suggest, no findings suggestive of, no features suggestive of",
    )
    return language, engine("cardiostat_denied", words.DENIALS, words.NO_DENIALS), doubts


@lru_cache(maxsize=20_000)
def _judged(skeleton: str) -> tuple[Stance, ...]:
    from spacy.tokens import Span

    language, denials, doubts = _engines()
    document = language.make_doc(skeleton)
    for token in document:
        token.is_sent_start = token.i == 0
    document.ents = [Span(document, token.i, token.i + 1, "TERM") for token in document if token.text == _MARK]
    judged = doubts(denials(document)).ents
    return tuple("doubt" if own._.cardiostat_doubted else "no" if own._.cardiostat_denied else "yes" for own in judged)


def stances(text: str, spans: Sequence[tuple[int, int]], habits: bool) -> tuple[Stance, ...]:
    """For each term of a clause. Clauses that differ only in their terms and numbers are judged once.

    Only ``habits``, such as drugs, are denied by being stopped.
    """
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    between = (text[start:end].lower().replace(_MARK, "") for start, end in zip(edges[::2], edges[1::2], strict=True))
    skeleton = re.sub(r"[/?():+]", r" \g<0> ", re.sub(r"\d+", "0", f" {_MARK} ".join(between)))
    # What follows these is a cause or a remedy, which a denial or a doubt before them does not cover.
    skeleton = re.sub(
        r"\b(?:because|due to|despite|given|in view of|switched to|changed to|replaced)\b", "xxstop", skeleton
    )
    skeleton = re.sub(r"(\b(?:stopped|ceased) for [^:]*):", r"\1 xxstop", skeleton)  # why a test ended
    skeleton = skeleton if habits else re.sub(r"\b(?:stopped|discontinued|ceased|off)\b", "", skeleton)
    return _judged(" ".join(skeleton.split()))
