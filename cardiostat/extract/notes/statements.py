"""What one note says of each field."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from cardiostat.extract.notes import measures, vocabulary as words
from cardiostat.extract.notes.context import Clause, Stance, clauses, pattern, stances

_ANSWERS: dict[Stance, str] = {
    "doubt": (
        r"unknown|unclear|uncertain|unsure|n/a|query|don't know|contraindicated"
        r"|not (?:sure|known|recorded|documented|stated|assessed|asked|available)"
    ),
    "no": (
        r"no|n|none|nil|neg(?:ative)?|absent|denie[sd]|never|false|-ve|[-–]|0|non-?contributory|unremarkable"
        r"|not (?:on|taking|prescribed)"
    ),
    "yes": r"yes|y|pos(?:itive)?|present|true|\+(?:ve)?|1",
}
# An answer straight after a term, as in "DM: no" or "HTN (+)". Without a mark before it, it must end its phrase.
_ANSWER = re.compile(
    r"(?: (?:status|history|hx|use|therapy|treatment|(?:on|at|with|during) stress"
    r"|in (?:\w+ ){0,3}(?:parent|sibling|relative|family)s?))?(?P<mark> ?[:=?(] ?| [-–] | ?)(?:"
    + "|".join(f"(?P<{stance}>{text})" for stance, text in _ANSWERS.items())
    + r")(?![\w/])",
    re.IGNORECASE,
)
_TICK = re.compile(r"(?:(?P<yes>\[[x✓✔]\]|[☑☒]|(?<!\S)\+)|\[ ?\]|☐|\(-\)|\bnon-?|(?<=[,;:] )-(?! )) ?$", re.IGNORECASE)
_BOX = re.compile(r":? ?\[(?:(?P<yes>[x✓✔])| ?)\](?= ?(?:yes|no)?\W*$)", re.IGNORECASE)
_JOINT = re.compile(r" ?(?:/|or|(?:of|for)(?: \w+)?|\()? ?")
_GOES_ON = re.compile(r" (?:known|prior|previous|history|hx|documented)\b")  # "Cardiac history: no known CAD"
_UNANSWERED = re.compile(r" ?(?::\W*|\?\W*)$")
_PAUSED = pattern(
    r"(?:held|withh[eo]ld|omit(?:ted)?|stopped|paused|off)\b.{0,50}\b(?:test|study|scan|hours?|hrs"
    r"|\d+ ?h|for \w+ days)"
    r"|(?:held|withheld|omitted|paused)\b.{0,40}\b(?:morning|today)"
)
_QUIT = pattern(
    r"(?<!to )(?:quit(?:ting)?|stopped|gave up|given up|ceased)|ex|former(?:ly)?|past"
    r"|previous(?:ly)?|until|remote|not since|(?:no|not) \w+ since"
    r"|in (?:his|her) (?:youth|\w+ties)|(?:in|at) (?:college|university)|as a (?:student|teenager|young)"
)
_STILL = pattern(
    r"current(?:ly)?|still|active(?:ly)?|continues|ongoing|smokes|resumed|restarted|relapsed|back to|again"
)
_PASSIVE = pattern(r"passive|second-?hand|e-cigarettes?|vap\w+|cannabis|marijuana")
_EARLIER = pattern(
    r"if|should|previous(?:ly)?|prior|last year|ago|in (?:19|20)\d\d|resting|baseline|at rest"
    r"|(?:19|20)\d\d (?:study|test|scan|stress|echo|dse)"
)
_ELSEWHERE = pattern("cerebral|lacunar|carotid|femoral|iliac|renal|biliary|ureteric|peripheral|fem-pop|limb|mesenteric")
_OTHER_ILLNESS = pattern(r"cancer|stroke|asthma|dementia|\w+oma|thyroid")
_CLOSE, _FAR = pattern(f"{words.CLOSE_KIN}|{words.FAMILY_HISTORY}|family"), pattern(words.OTHER_PEOPLE)
_VERDICT, _INCONCLUSIVE = re.compile(rf"(?<!\w)(?:{words.VERDICT})", re.IGNORECASE), pattern(words.INCONCLUSIVE)
_BLANKET = (
    (pattern(words.NO_DRUGS), tuple(words.DRUGS)),
    (pattern(words.NO_RISK_FACTORS), tuple(words.CONDITIONS)[:3]),
)
_THE_PATIENT = pattern(
    rf"(?:this|^\W*(?:an?|healthy)) (?:\w+ )?[\w-]+[- ]years?[- ]old (?!{words.CLOSE_KIN}|{words.OTHER_PEOPLE})\w+"
)
_IT_ENDED = pattern(
    r"(?:it|this|which) (?:was|has been) (?:\w+ )?(?:stopped|discontinued|withdrawn)"
    r"|(?:was|been) (?:switched|changed) to"
)
_KIN_WORD = pattern(words.CLOSE_KIN)
_BUT = pattern("except|apart|other than|besides|aside|but")


@dataclass(frozen=True)
class Statement:
    """A ``weak`` one gives way to any other, as a pronoun does, or the denial of one drug of a class."""

    field: str
    value: str | float | None
    words: str
    sentence: str
    weak: bool = False


def _answer(text: str, found: re.Match[str]) -> tuple[Stance | None, int]:
    """A tick before the term or an answer after it, and where that ends."""
    if box := _BOX.match(text, found.end()):
        return "yes" if box["yes"] else "no", box.end()
    if text[: found.start()] == " -":
        return "no", found.end()
    if tick := _TICK.search(text[max(found.start() - 5, 0) : found.start()]):
        return "yes" if tick["yes"] else "no", found.end()
    if answer := _ANSWER.match(text, found.end()):
        stance, marked = answer.lastgroup, bool(answer["mark"].strip())
        last = re.match(r" ?(?:[,;)/]|$)", text[answer.end() :]) is not None
        word = answer[str(stance)]
        # "HTN - no DM" and "DM 1" hold no answer, and a dash is one only in brackets or hard against its term.
        sign = word in "-–" and (
            answer["mark"].strip() == "(" or (not answer["mark"] and not text[answer.end() :][:1].strip(",;"))
        )
        plain = word[0].isalpha() or word in ("-ve", "+", "+ve")
        if (
            sign
            or (plain and (last or word[0] in "+-" or (marked and "-" not in answer["mark"])))
            or (word.isdigit() and marked and last)
        ):
            return stance, answer.end()  # type: ignore[return-value]
    return "doubt" if _UNANSWERED.match(text, found.end()) else None, found.end()


class Reader:
    """``terms`` adds words to a yes/no field, or makes a new one."""

    def __init__(self, terms: Mapping[str, Sequence[str]]) -> None:
        parts = [("family_history", False, words.FAMILY_HISTORY), ("fatal", False, words.SUDDEN_DEATH)]
        own = [
            (name, name in words.DRUGS, "|".join(map(re.escape, sorted(listed, key=len, reverse=True))))
            for name, listed in terms.items()
        ]
        parts += [(f"smoking {name}", False, text) for name, text in words.SMOKING.items()]
        for name, (general, particular) in (words.CONDITIONS | words.DRUGS).items():
            parts += [(name, False, general), (name, True, particular)]
        self.parts = [part for part in (*own, *parts, ("result", False, words.ISCHAEMIA)) if part[2]]
        self.terms = pattern("|".join(f"(?P<t{index}>{text})" for index, (*_, text) in enumerate(self.parts)))

    def _is_habit(self, term: re.Match[str]) -> bool:
        field = self.parts[int(str(term.lastgroup)[1:])][0]
        return field not in (*words.CONDITIONS, "result", "family_history")

    def _mentions(self, clause: Clause) -> Iterator[tuple[str, bool, str, Stance]]:
        """Each term's field, whether it is a particular one, its words, and the clause's stance on it."""
        text, start, waiting = clause.text, 0, list[re.Match[str]]()

        def judged(end: int) -> Iterator[tuple[re.Match[str], Stance]]:
            spans = [(own.start() - start, own.end() - start) for own in waiting]
            return zip(
                waiting,
                stances(text[start:end], spans, any(map(self._is_habit, waiting))) if spans else (),
                strict=True,
            )

        found: list[tuple[re.Match[str], Stance]] = []
        for term in self.terms.finditer(text):
            if term.start() < start:
                continue
            stance, end = _answer(text, term)
            if stance is None:
                waiting.append(term)
                continue
            # "Family history of CAD: no" answers for both terms.
            shared = [term]
            asked = text[term.end() :].startswith("?")  # "MI, stent or bypass? No"
            while waiting and _JOINT.fullmatch(text[waiting[-1].end() : shared[0].start()].strip("," * asked)):
                shared.insert(0, waiting.pop())
            found += [*judged(term.start()), *((own, stance) for own in shared)]
            start, waiting = term.end() if _GOES_ON.match(text, end) else end, []
        for term, stance in (*found, *judged(len(text))):
            field, particular, _ = self.parts[int(str(term.lastgroup)[1:])]
            yield field, particular, term[0], "no" if clause.section == "denied" and stance == "yes" else stance

    def _of_kin(self, clause: Clause, mentions: list[tuple[str, bool, str, Stance]]) -> Iterator[Statement]:
        if not _CLOSE.search(clause.kin) or _FAR.search(clause.text):
            return
        named = [own for own in mentions if own[0] == "family_history"]
        heart = [own for own in mentions if own[0] in (words.CORONARY, "fatal")]
        other = len(named) + len(heart) < len(mentions) or _OTHER_ILLNESS.search(clause.text)
        # A heading over a list, or over a remark on a relative, says nothing by itself.
        heads = named and re.search(
            rf"{re.escape(named[0][2])} ?[:-](?! ?(?:yes|no|none|nil|pos|neg|y\b|n\b|unrem|strong|\+))",
            clause.text,
            re.IGNORECASE,
        )
        denied = any(stance == "no" for *_, stance in named)
        for _, _, said, stance in heart or ([] if other or heads else named):
            if stance != "doubt":
                yield Statement(
                    "family_history", "no" if denied else stance, said, clause.sentence, stance == "no" and not named
                )

    def _smoking(self, kind: str, stance: Stance, said: str, clause: Clause) -> Iterator[Statement]:
        if (stance == "doubt" and kind == "current") or _PASSIVE.search(clause.text):
            return
        after = clause.sentence[max(clause.sentence.find(said), 0) :]
        if (
            kind == "current"
            and stance == "yes"
            and re.match(rf"{re.escape(said)}[\w ]{{0,8}}\W+(?:never|non)", after, re.IGNORECASE)
        ) or (kind == "current" and (stance == "no" and not _QUIT.search(clause.text))):
            kind = "never"
        elif kind == "current" and _QUIT.search(f"{clause.text} {after[:70]}") and not _STILL.search(clause.text):
            kind = "former"
        # "Non-smoker" and "does not smoke" leave room for having smoked, and "30 pack-years" for having stopped.
        weak = (kind == "never" and "never" not in (said + clause.text).lower()) or (
            kind == "current" and said.lower().startswith(("pack", "smoked"))
        )
        past = said.lower() == "smoked" and not re.search(r"\b(?:has|have|'s)\b", clause.text, re.IGNORECASE)
        if not (kind == "current" and (past or said.lower().startswith("pack"))):
            yield Statement("smoking", kind, said, clause.sentence, weak)

    def _of_patient(self, clause: Clause, mentions: list[tuple[str, bool, str, Stance]]) -> Iterator[Statement]:
        text, sentence = clause.text, clause.sentence
        for value, said, weak in measures.sex(text):
            yield Statement("sex", value, said, sentence, weak)
        for field, find in (("age", measures.age), ("weight", measures.weight)):
            yield from (Statement(field, number, said, sentence) for number, said in find(text))
        for blanket, fields in _BLANKET:
            if (found := blanket.search(text)) and not _BUT.search(sentence.partition(found[0])[2] or text):
                yield from (Statement(field, "no", found[0], sentence, True) for field in fields)
        now = not _EARLIER.search(text)
        whole = (
            now and text.startswith(sentence[:8]) and not _EARLIER.search(sentence) and not _KIN_WORD.search(sentence)
        )
        verdicts = list(_VERDICT.finditer(sentence if whole else text)) if now else []
        for found in verdicts:
            positive = (found["after"] or found["before"]).lower().startswith(("pos", "ab", "+"))
            yield Statement("result", "positive" if positive else "negative", found[0], sentence)
        if now and (found := _INCONCLUSIVE.search(text)):
            yield Statement("result", None, found[0], sentence)
        for field, particular, said, stance in mentions:
            if field.startswith("smoking"):
                yield from self._smoking(field.split()[1], stance, said, clause)
            elif field == "result":
                if (
                    now
                    and not verdicts
                    and stance != "doubt"
                    and not re.search("indication|refer", sentence, re.IGNORECASE)
                ):
                    yield Statement(field, "positive" if stance == "yes" else "negative", said, sentence, True)
            elif field in words.DRUGS and _PAUSED.search(text):
                yield Statement(field, "yes", said, sentence)
            elif field in words.DRUGS and _IT_ENDED.search(sentence.partition(said)[2][:45]):
                yield Statement(field, "no", said, sentence, particular)
            elif (
                stance != "doubt"
                and field != "fatal"
                and not (field == words.CORONARY and particular and _ELSEWHERE.search(text))
            ):
                yield Statement(field, stance, said, sentence, particular and stance == "no")

    def read(self, note: str) -> Iterator[Statement]:
        for clause in clauses(note):
            if clause.section != "ignored":
                mentions = list(self._mentions(clause))
                if clause.kin and (patient := _THE_PATIENT.search(clause.text)):
                    yield from self._of_patient(replace(clause, text=patient[0]), [])
                yield from self._of_kin(clause, mentions) if clause.kin else self._of_patient(clause, mentions)


def settle(statements: Sequence[Statement]) -> tuple[str | float | None, bool]:
    """One field's value, and whether its statements conflict."""
    strong = [own for own in statements if not own.weak] or statements
    values = list(dict.fromkeys(own.value for own in strong))
    if statements[0].field == "weight":  # the same weight in two units
        numbers = [float(value or 0) for value in values]
        exact = next((own.value for own in strong if "k" in own.words.lower()), values[0])
        return (exact, False) if max(numbers) < 1.02 * min(numbers) else (None, True)
    if "current" in values and any(own.value == "never" for own in statements):
        return None, True
    denied = {own.words.lower() for own in statements if own.value == "no"}
    if len(values) > 1 or any(own.value == "yes" and own.words.lower() in denied for own in statements):
        return None, None not in values
    return values[0], False
