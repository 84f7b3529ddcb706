"""What a column's name and label say about when it was recorded."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from cardiostat.data.kinds import name_words
from cardiostat.data.variable import Variable

# Each pattern is sought in the name's words, which stand in lower case with single spaces between.
_KNOWN_BEFORE = re.compile(
    r"\b(?:family|fam|fh|father|mother|parents?|parental|maternal|paternal|siblings?|spouse|partner|donor|relatives?"
    r"|history|hist|prior|previous|prevalent|pre|past|baseline|base|bl|former|ever|old|risk|score|index"
    r"|predicted|pred|prob|probability|estimated?|expected|rate|planned|initial|(?:at|on) admission)\b"
    r"|\b(?:hx|prev|preop)|hx\b"
)
_FROM_ENTRY = re.compile(
    r"\b(?:from|since|after|post) (?:the )?(?:base ?line|index|randomi\w+|enrol\w+|entry|inclusion|recruitment)\b"
)
_SINCE = re.compile(r"\bsince\b")
_DEATH = re.compile(
    r"death|(?<!wi)(?<!brea)(?<!re)dth|dead(?! ?space|line)|\bdied|deceased|expire|mortal|\bmort\b|alive|autopsy|fatal"
    r"|\bsurv(?:ived?|ival|ivor)?\b|\bvital ?stat|\bdod\b"
)
_TIME = r"(?:time|days?|weeks?|months?|years?|yrs?|mos?|date|dte|dt)"
_FOLLOW_UP = re.compile(
    rf"follow|\bf ?up?\b|\bfu ?{_TIME}|\blenfol|surv ?{_TIME}|^s ?time$|\bcens(?:or\w*)?\b"
    r"|^(?:tte|ttr|ttf)$"
    rf"|^(?:os|pfs|dfs|rfs|efs|dss|css)(?: {_TIME}| ?time| status| event)?$"
    r"|\b(?:p|person|patient) ?(?:years|yrs|time)\b"
    rf"|^t? ?stop$|^(?:age |{_TIME} )?(?:at |of )?(?:exit|out|end)(?: age| {_TIME})?$|^age ?(?:exit|out)$"
    r"|\blast (?:contact|seen|visit|known)|lstct|\blost to\b"
)
_STAY = re.compile(
    rf"\b(?:s|icu|hosp|h)?los\b|\bstay\b|\b(?:icu|hospital|hosp|vent\w*) (?:free )?days\b|\bdischarged\b"
    rf"|(?:discharge|disch|dsch) ?(?:{_TIME}|status|dest\w*|disp\w*|loc\w*|to\b)|\b(?:at|to|of|on) discharge"
    r"|\bdisposition\b|^(?:av|mean|total) ?tiss(?!ue)"
)
_COST = re.compile(r"\bcosts?\b|\bcharges?\b|^tot\w*cst$")
_SOME_TIME = re.compile(r"\btime|time\b|^(?:days|weeks?|months|years|duration|t)$|^days|\b(?:days|months|years) to\b")
_OTHER_TIME = re.compile(
    r"\btimes\b|(?:pro|over|life|part|full|bed|day|night|meal|screen|leisure|free|diag|dx|wait|op|any|real) ?time"
    r"|thromb|clot|bleeding time|exerc|treadmill|onset|sleep|sitting|walk|bypass|clamp|cpb|surg|operat|procedure"
    r"|isch|door|transit|travel|reaction|decel|relax|eject|refill|anesth|anaesth|fluoro|arrival|doubling|in range"
)
_AGE = re.compile(r"\bage|age\b")
_CALENDAR = re.compile(r"year|yr|date|dte|\bdt\b|born|birth")
_EVENT = re.compile(
    r"relaps|\brecur(?:rence|red)?\b|(?<!\br )(?<!wave )progress|readmi"
    r"|rehosp|reinfarct|\bevents?\b|\boutcome\b|endpoint|\bmace\b"
    r"|\bincident\b|^(?:\w ?)?stat(?:us)?(?: \d)?$|^delta(?: \d)?$|^d \d$|^fail(?:ed|ure)?$"
)
_LATER = re.compile(r"\b(?:after|post(?! ?(?:men|code|prand))|final|new)\b")
_LEVEL_OF_DEATH = re.compile(r"\b(?:died|dead|death|expired|alive|censored|follow-?up)\b", re.IGNORECASE)
_SAYS_LITTLE = frozenset("the any has had yes is of at to in no num number type class group result flag".split())  # noqa: SIM905
_STATUS_WORDS = re.compile(r"status|event|stat$| s$| ")
_TIME_POINT = re.compile(
    r"\b(?:min|mins|h|hrs?|hours?|d|days?|w|wks?|weeks?|m|mos?|months?|y|yrs?|years?|visit|wave)\b"
)
_TIME_WORDS = re.compile(rf"{_TIME}|\bto\b|\buntil\b| ")


@dataclass(frozen=True)
class Wording:
    """A variable's name and its label, each as words."""

    texts: tuple[str, ...]

    @classmethod
    def of(cls, variables: Iterable[Variable]) -> "Wording":
        given = [text for variable in variables for text in (variable.name, variable.label) if text]
        return cls(tuple(" ".join(re.findall(r"[a-z]+|\d+", " ".join(name_words(text)))) for text in given))

    def _has(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, self.texts))

    @property
    def is_known_before(self) -> bool:
        """A history, a relative's, or a forecast: ``prior_stroke``, ``father_died``, ``mortality_risk``."""
        rest = Wording(tuple(_FROM_ENTRY.sub("", text) for text in self.texts))
        return rest._has(_KNOWN_BEFORE) or (rest._has(_SINCE) and not (self.is_death or self.is_follow_up))

    @property
    def is_death(self) -> bool:
        return self._has(_DEATH)

    @property
    def is_follow_up(self) -> bool:
        return self._has(_FOLLOW_UP) or (self._has(_FROM_ENTRY) and self.is_some_time)

    @property
    def is_stay(self) -> bool:
        return self._has(_STAY)

    @property
    def is_cost(self) -> bool:
        return self._has(_COST)

    @property
    def is_some_time(self) -> bool:
        """A time that the name does not give away as a laboratory's, a procedure's or a habit's."""
        return self._has(_SOME_TIME) and not self._has(_OTHER_TIME)

    @property
    def is_only_time(self) -> bool:
        return "time" in self.texts

    @property
    def is_age(self) -> bool:
        return self._has(_AGE)

    @property
    def is_calendar(self) -> bool:
        return self._has(_CALENDAR)

    @property
    def is_event(self) -> bool:
        return self._has(_EVENT)

    @property
    def is_later(self) -> bool:
        return self._has(_LATER)

    def mentions(self, other: "Wording") -> bool:
        """Does this name hold the other's, as ``stroke_type`` and ``TIMECVD`` hold ``stroke`` and ``CVD``?"""
        for text in other.texts:
            words = [word for word in text.split() if len(word) > 2 and word not in _SAYS_LITTLE]
            if words and any(all(word in mine for word in words) for mine in self.texts):
                return True
        return False

    def is_repeat_of(self, other: "Wording") -> bool:
        """As ``pain_12m`` is of ``pain_6m``."""
        mine, theirs = self.texts[0], other.texts[0]
        if not _TIME_POINT.search(mine) or re.sub(r"\d+", "", mine) != re.sub(r"\d+", "", theirs):
            return False
        return list(map(int, re.findall(r"\d+", mine))) > list(map(int, re.findall(r"\d+", theirs)))

    def is_status_of(self, time: "Wording") -> bool:
        """As ``srvstat`` or ``srv.s`` is of ``srv``."""
        return bool(re.fullmatch(re.escape(time.texts[0]) + r"(?: ?stat| ?status| s| ?event)", self.texts[0]))

    def is_time_of(self, event: "Wording") -> bool:
        """As ``time_to_gvhd`` is of ``gvhd``, or ``t2`` of ``d2``."""
        mine, theirs = self.texts[0], event.texts[0]
        if re.fullmatch(r"t ?\w", mine):
            return theirs in ("d" + mine[1:], "delta" + mine[1:])
        subject = _TIME_WORDS.sub("", mine)
        event_subject = _STATUS_WORDS.sub("", theirs)
        return len(subject) > 1 and (
            subject == event_subject or (len(subject) > 3 and event_subject.startswith(subject))
        )


def has_level_of_death(variable: Variable) -> bool:
    return any(map(_LEVEL_OF_DEATH.search, variable.levels))
