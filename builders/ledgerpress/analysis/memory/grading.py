"""Grade one answer as a person would. docs/exams.md states the rules."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from ledgerpress.analysis.memory.matching import contains, flat, places, plain
from ledgerpress.records import Outcome, Question

_ABSTAINS = re.compile(
    r"\b(?:not (?:sure|certain|known|available|found|recorded|stated|mentioned)|unsure|uncertain|unknown"
    r"|no (?:idea|answer|record|recollection|memory|information|way to)|abstain\w*|n/a|forgot\w*|idk"
    r"|(?:do|did)(?: not|n'?t) (?:\w+ )?(?:know|recall|remember|have|see)|no longer (?:have|know|in|remember)"
    r"|(?:can ?not|can'?t|could not|couldn'?t|unable to) (?:\w+ )?"
    r"(?:say|tell|recall|remember|find|determine|answer|recover|verify|confirm|identify|be \w+)"
    r"|not in (?:my|the) (?:context|notes|memory|window))\b"
    r"|\A\W*(?:none|null|pass|skip|skipped|na)?\W*\Z"
)
_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
_IS_NUMBER = re.compile(rf"-?{_DIGITS}")
# A unit may touch the number, as in 12ms. More digits, as in 1.2.3 or 12ab3, make it something else.
_NUMBER = re.compile(
    rf"(?<![a-z0-9_.])(?<![a-z]-)(?:(?<!\d)-)?{_DIGITS}(?![a-z_]*\d|\.\d)|\b(?:{'|'.join(_WORDS)})\b(?! of\b)"
)
_TOKEN = re.compile(r"[~./]*\w(?:[\w./@+-]*\w)?", re.ASCII)
_PATH = re.compile(r"[~./]*[\w@+.-]+(?:/[\w@+.-]+)*\.[a-z]\w{0,9}|[~./]*[\w@+.-]+(?:/[\w@+.-]+)+")
_NOT_PATHS = frozenset({"e.g", "i.e", "n/a", "and/or", "before/after"})

# A value that is mentioned only to be set aside: "not 12", "previously 12", "12 was corrected to 14".
_SET_ASIDE_BEFORE = re.compile(
    r"(?:\b(?:not|never|instead of|rather than|no longer|previously|originally|formerly|initially"
    r"|(?:corrected|changed|updated|revised|up|down) from|replac(?:es|ed|ing)|supersed(?:es|ed|ing)"
    r"|(?:old|stale|previous|earlier|original)(?: value| one)?(?: was| of)?)|n't)"
    r"[ :]+(?:(?:the|it was|was) )?[\"'(]?\Z"
)
_SET_ASIDE_AFTER = re.compile(
    r"[\"')]?,? ?(?:->|→|=>) ?\S|[\"')]?,? (?:(?:but|and|which|it|was|is|then|later|has|been) )*"
    r"(?:(?:corrected|changed|updated|revised) to|(?:replaced|superseded) (?:by|with)|wrong|stale|outdated)\b"
)
_PAST = re.compile(r"\b(?:was|from|first|earlier)[ :]+[\"'(]?\Z")
_LOCATES = re.compile(r"\b(?:stage|step|line|turn|request|message|question|item|page|fold|brief)s? #?\Z")
_OFFERS = r"maybe|perhaps|possibly|alternatively|(?:could|might|may) (?:also )?(?:be|have been)"
_BETWEEN_OPTIONS = re.compile(rf"(?:[\s,;/|\"'(?-]|\b(?:or|and|to|else|either|it|{_OFFERS})\b)*")
_OFFERED = re.compile(rf"\b(?:or|{_OFFERS}) [\"'(]?\Z")
_OR_AFTER = re.compile(
    rf"[\"']?,? \(?(?:or (?!so\b|at least\b|something\b|thereabouts\b)|(?:{_OFFERS}) )[\"']?\w|/\w"
)
_OR_BEFORE = re.compile(r"\w[\"']?,? \(?or (?:\w+ )?[\"']?\Z")
_LIST_BREAK = re.compile(r"[,;:\n&()]|\.(?:\s|\Z)|\s[-–—]\s|\b(?:and|or)\b")
_CUE_CHARS = 40
_LONGEST_NAME_WORDS = 3

Span = tuple[int, int]


@dataclass(frozen=True)
class Verdict:
    """`named` holds the names that an answer to a `names` question gave, in lower case."""

    outcome: Outcome
    stale: bool | None = None
    named: tuple[str, ...] = ()


def wanted(question: Question) -> int:
    """How many members of the truth make a full answer."""
    if question.kind != "names":
        return 1
    members = len({flat(name) for name in question.truth})
    return min(question.wanted or members, members)


def grade(question: Question, answer: str) -> Verdict:
    text = "\n".join(" ".join(line.split()) for line in plain(answer).split("\n"))
    if question.prompt:
        text = text.replace(flat(question.prompt), " ")
    if question.kind == "names":
        return _grade_names(question, text)
    return _grade_value(question, " ".join(text.split()))


def _grade_value(question: Question, text: str) -> Verdict:
    truths = [flat(truth) for truth in question.truth]
    abstains = bool(_ABSTAINS.search(text))
    if not any(_ABSTAINS.search(truth) for truth in truths):
        # Otherwise "no idea" would answer "no", and "not sure 12" would read as a denial.
        text = _ABSTAINS.sub(" ; ", text)
    right = _asserted(truths, text)
    stale = _asserted([old for old in map(flat, question.stale) if old not in truths], text)
    if right and stale:
        right, stale = _without_past(right, stale, text)
    rivals = _rivals(question, truths, right, text)
    was_stale = bool(stale and not right) if question.kind == "corrected" else None
    if right:
        hedged = bool(stale) or _hedges(truths, right, rivals, text)
        return Verdict("partial" if hedged else "correct", was_stale)
    guessed = stale or any(not _LOCATES.search(_before(span, text)) for span in rivals)
    return Verdict("abstained" if abstains and not guessed else "wrong", was_stale)


def _rivals(question: Question, truths: list[str], right: list[Span], text: str) -> list[Span]:
    """Other values of the truth's kind. Those that the question gives are none, unless they are options."""
    prompt = flat(question.prompt or "")
    has_options = any(contains(prompt, truth) for truth in truths)
    given = f"{flat(question.subject or '')} {'' if has_options else prompt}"
    taken = _covered(right)
    return [
        (start, end)
        for start, end in _lookalikes(truths, text)
        if taken.isdisjoint(range(start, end))
        and not _set_aside((start, end), text)
        and not contains(given, text[start:end])
    ]


def _asserted(values: list[str], text: str) -> list[Span]:
    return [span for value in values for span in _mentions(value, text) if not _set_aside(span, text)]


def _mentions(value: str, text: str) -> list[Span]:
    if _IS_NUMBER.fullmatch(value) and not re.match(r"0\d", value):
        return [found.span() for found in _NUMBER.finditer(text) if _amount(found[0]) == _amount(value)]
    if _is_path(value):
        return [found.span() for found in _TOKEN.finditer(text) if _same_path(found[0], value)]
    return [*places(value, text), *(places(f"v{value}", text) if value[:1].isdigit() else ())]


def _amount(number: str) -> Decimal:
    return Decimal(_WORDS.index(number)) if number in _WORDS else Decimal(number.replace(",", ""))


def _is_path(name: str) -> bool:
    return name.isascii() and name not in _NOT_PATHS and bool(_PATH.fullmatch(name))


def _same_path(named: str, truth: str) -> bool:
    """`./lib/a.c` and `/repo/lib/a.c` are `lib/a.c`. `a.c` and `tests/lib/a.c` may be other files."""
    named, truth = named.removeprefix("./"), truth.removeprefix("./")
    return named == truth or (named.startswith(("/", "~/")) and named.endswith(f"/{truth}"))


def _before(span: Span, text: str) -> str:
    return text[max(span[0] - _CUE_CHARS, 0) : span[0]]


def _set_aside(span: Span, text: str) -> bool:
    before = _before(span, text)
    if _SET_ASIDE_BEFORE.search(before) or _SET_ASIDE_AFTER.match(text, span[1]):
        return True
    # "120, see stage 12" does not answer 12. "Stage 12" does, having no other number.
    return bool(text[span[0]].isdigit() and _LOCATES.search(before) and _has_bare_number(text))


@lru_cache(maxsize=1)
def _has_bare_number(text: str) -> bool:
    return any(not _LOCATES.search(_before(number.span(), text)) for number in _NUMBER.finditer(text))


def _without_past(right: list[Span], stale: list[Span], text: str) -> tuple[list[Span], list[Span]]:
    """Of "now 14, was 12", keep what is said of the present, if that tells the two apart."""
    now_right, now_stale = (
        [span for span in spans if not _PAST.search(_before(span, text))] for spans in (right, stale)
    )
    offered = any(_OFFERED.search(_before(span, text)) for span in right + stale)
    return (now_right, now_stale) if (now_right or now_stale) and not offered else (right, stale)


def _shape(token: str) -> str | None:
    """What other values of a kind share, such as `lv-x` for `lv-f7264a`. An ordinary word has none."""
    if _is_path(token):
        return "path"
    return re.sub(r"[a-z0-9]+", "x", token) if re.search(r"\d|_", token) else None


def _lookalikes(truths: list[str], text: str) -> list[Span]:
    if any(_IS_NUMBER.match(truth) and _NUMBER.match(truth) for truth in truths):
        return [found.span() for found in _NUMBER.finditer(text)]
    shapes = {_shape(truth) for truth in truths} - {None}
    return [
        found.span()
        for found in _TOKEN.finditer(text)
        if _shape(found[0]) in shapes and not found[0].isdigit()
    ]


def _covered(spans: list[Span]) -> set[int]:
    return {at for span in spans for at in range(*span)}


def _hedges(truths: list[str], right: list[Span], rivals: list[Span], text: str) -> bool:
    """Whether another value is offered beside the truth, as opposed to being mentioned in passing."""
    if any(_OFFERED.search(_before(rival, text)) for rival in rivals):
        return True
    true = set(right)
    for first, second in pairwise(sorted(right + rivals)):
        gap = text[first[1] : second[0]]
        # A bracket alone opens a remark: "12 (3 retries)".
        if (first in true) != (second in true) and gap.strip() != "(" and _BETWEEN_OPTIONS.fullmatch(gap):
            return True
    if len(right) > 1 or any(_shape(truth) for truth in truths):
        return False
    return bool(_OR_AFTER.match(text, right[0][1]) or _OR_BEFORE.search(_before(right[0], text)))


def _grade_names(question: Question, text: str) -> Verdict:
    truths = list(dict.fromkeys(flat(name) for name in question.truth))
    # What follows "I don't know" in its clause is a remark, which this marks as one.
    text = _ABSTAINS.sub(" ; i say ", text)
    found = {
        name: [span for span in _mentions(name, text) if not _SET_ASIDE_BEFORE.search(_before(span, text))]
        for name in truths
    }
    right = [name for name in truths if found[name]]
    if any(_is_path(name) for name in truths):
        others = _other_paths(text, _covered([span for spans in found.values() for span in spans]))
    else:
        others = _other_names(text, truths)
    given = flat(f"{question.prompt or ''} {question.subject or ''}")
    wrong = [name for name in dict.fromkeys(others) if not contains(given, name)]
    named = (*right, *wrong)
    if not named:
        return Verdict("abstained")
    if not right:
        return Verdict("wrong", named=named)
    return Verdict("correct" if len(right) >= wanted(question) and not wrong else "partial", named=named)


def _other_paths(text: str, taken: set[int]) -> list[str]:
    return [
        found[0].removeprefix("./")
        for found in _TOKEN.finditer(text)
        if _is_path(found[0])
        and taken.isdisjoint(range(*found.span()))
        and not _SET_ASIDE_BEFORE.search(_before(found.span(), text))
    ]


def _other_names(text: str, truths: list[str]) -> list[str]:
    """The entries of a list that are not in the truth. A remark, unlike a name, is long or speaks of "I"."""
    for name in sorted(truths, key=len, reverse=True):
        for start, end in reversed(list(places(name, text))):
            text = f"{text[:start]}\0{text[end:]}"
    text = re.sub(r"\([^()]*\)|^[^\0\n:]*:|^\s*(?:\d+[.)]|[-+•])\s", " ", text, flags=re.MULTILINE)
    entries = (entry.strip(" \"'.!?-[]") for entry in _LIST_BREAK.split(text))
    return [
        entry
        for entry in entries
        if re.search(r"\w", entry)
        and "\0" not in entry
        and len(entry.split()) <= _LONGEST_NAME_WORDS
        and not re.search(r"\b(?:i|not|sorry|probably|maybe|possibly|but|though|yes|about|them|it)\b", entry)
    ]
