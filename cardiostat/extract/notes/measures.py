"""Sex, age and weight in a clause about the patient."""

import re
from collections.abc import Iterator

from cardiostat.extract.notes.context import pattern

POUND, STONE = 0.45359237, 6.35029318
PLAUSIBLE_KG, OLDEST = (25, 400), 115
_TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
_ONES = dict(zip(("one", "two", "three", "four", "five", "six", "seven", "eight", "nine"), range(1, 10), strict=True))
_YEARS = rf"\d{{1,3}}|(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_ONES)}))?"
_NO_UNIT = (
    r"(?![.,/]\d| ?(?:kg|kilo|lb|pound|st\b|stone|cm|%|pack|mg|min|bpm|watt|sec|hour|month|week|day|cig|a day|per\b"
    r"|next))"
)
_AGE = pattern(
    rf"(?<![.,]\d)(?P<a>{_YEARS})[- ]?(?:(?:years?|yrs?|y)[- ](?:old|of age)|y[/.]?o\.?[mf]?"
    r"|(?:years?|yrs?|y)(?=,? ?(?:male|female|man|woman|[mf])\b))"
    r"|(?:how old are you\W+|(?:returns|presents|attends) at the age of )(?P<asked>\d\d)"
    r"|^\W*(?P<alone>\d\d) ?(?:years|yrs|y)\W*$|^\W*(?:at|now) (?P<at>\d\d),? s?he(?= (?:is|has|\w+[^a]s)\b)"
    r"|\w{3,}(?:er|or|ist|ive|etic|ee|ian)(?<!blocker)(?<!inhibitor)(?<!smoker), (?P<aside>[2-9]\d)(?=,|$)"
    r"|(?<!at )(?<!since )(?<!from )(?<!the )(?<!of )(?<!before )(?<!under )aged?"
    r"(?:/(?:sex|gender)| at (?:test|study|scan)| today| in years)?(?: ?\(\w+\))?"
    rf"(?: is)? ?[:=,-]? ?(?P<b>{_YEARS})(?:y|yrs?)?|(?P<c>\d\d)(?-i: ?/? ?[MF])"
    r"|(?:male|female|man|woman|gentleman|chap|lady|widow(?:er)?|patient|pt|(?-i:[MF]))(?:,| of|:| ?/| ?\()? ?"
    rf"(?P<d>\d\d)(?:y|yrs?)?{_NO_UNIT}"
    r"|(?:(?:^\W*|s?he (?:h\w+self )?|patient (?:h\w+self )?|who |lady |man |chap )is(?: now)?|s?he's(?: now)?"
    r"|^\W*(?:now|currently)|turned"
    r"|(?-i:(?:Mrs?|Ms|Miss|Dr)\.?(?: [A-Z][\w'.-]*){1,2})(?:,| is| \(| is now)?)"
    rf" ?(?P<e>{_YEARS}){_NO_UNIT}"
)
_EVENT_AGE = re.compile(
    r"(?:\b(?:at|when|since|diagnosed|quit|stopped|mi|infarction|attack|stroke|stents?|bypass|cabg|pci)"
    r"\b\W+(?:\w+\W+){0,1})$",
    re.IGNORECASE,
)
_SEX = re.compile(
    r"\b(?:(?P<male>male|man|gentleman|gent|chap|widower|(?-i:[Mm]r))|(?P<female>female|woman|lady|widow|mrs|miss|(?-i:Ms)))\b"
    r"|(?:\b(?:sex|gender)\W{1,3}|\b\d\d ?(?:y[/.]?o\.?|y|yrs?)?[ ,/]{0,2}"
    r"|\b(?:pt|patient): ?|^\W*(?=[MF][ ,/]+\d\d\b))(?-i:(?:W|AA|B)?(?P<letter>[MF]))\b"
    r"|(?:\b(?:sex|gender)\W{1,3}|\d ?yo)(?P<small>[mf])\b",
    re.IGNORECASE,
)
_PRONOUNS = pattern("(?P<male>he|his|him)|she|her")
_NUMBER = r"\d{1,3}(?:[.,]\d{1,2})?"
_WEIGHT = pattern(
    rf"(?<![.,])(?:(?P<stone>{_NUMBER}) ?(?:st|stones?)(?:,? ?(?P<more>\d\d?)(?: ?(?:lbs?|pounds?))?)?"
    rf"|(?P<kg>{_NUMBER})[ -]?(?:kgs?|kilo(?:gram(?:me)?)?s?)(?! ?/ ?m)|(?P<lb>{_NUMBER})[ -]?(?:lbs?|pounds?|#))"
    rf"|(?:weight|wt)\W{{1,3}}(?:in )?(?:(?P<unit>kg)|lbs?)\W{{1,4}}(?P<bare>{_NUMBER})"
)
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_WORTH = _TENS | _ONES | {word: number for number, word in enumerate(_TEENS.split(), 10)}
_SPELT = pattern(rf"(?:{'|'.join(_WORTH)})(?:[- ](?:{'|'.join(_ONES)}))?")
_NO_WEIGHT = pattern(
    r"(?:lost|lose|loss|gain(?:ed)?|down|up|target|goal|ideal|lift\w*|previously|was|from)(?: \w+)?\W*$"
)


def _in_digits(text: str) -> str:
    text = _SPELT.sub(lambda found: str(sum(_WORTH.get(word, 0) for word in re.split("[- ]", found[0].lower()))), text)
    text = re.sub(r"\b([1-3]) hundred(?:(?: and)? (\d\d?)\b)?", lambda x: f"{x[1]}{int(x[2] or 0):02}", text)
    return re.sub(r"(?<=\d)(?: and a half| ?½)", ".5", text)


def sex(text: str) -> Iterator[tuple[str, str, bool]]:
    """The value, its words, and whether it is only a hint."""
    for found in _SEX.finditer(text):
        male = found["male"] or (found["letter"] or found["small"] or "").lower() == "m"
        yield "male" if male else "female", found[0], False
    yield from (("male" if found["male"] else "female", found[0], True) for found in _PRONOUNS.finditer(text))


def age(text: str) -> Iterator[tuple[float, str]]:
    for found in _AGE.finditer(text):
        years = int(_in_digits(found[str(found.lastgroup)]))
        if years <= OLDEST and not _EVENT_AGE.search(text[max(found.start() - 30, 0) : found.start()]):
            yield float(years), found[0]


def weight(text: str) -> Iterator[tuple[float, str]]:
    """In kilograms. A number with no unit is not guessed at."""
    text = _in_digits(text)
    for found in _WEIGHT.finditer(text):
        own = {key: float(x.replace(",", ".")) if x and key != "unit" else 0.0 for key, x in found.groupdict().items()}
        kg = (
            own["kg"]
            + STONE * own["stone"]
            + POUND * (own["lb"] + own["more"])
            + own["bare"] * (1 if found["unit"] else POUND)
        )
        before = text[max(found.start() - 30, 0) : found.start()]
        if PLAUSIBLE_KG[0] <= kg <= PLAUSIBLE_KG[1] and not (
            _NO_WEIGHT.search(before) and "weight was" not in before.lower()
        ):
            yield kg, found[0]
