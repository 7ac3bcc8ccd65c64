"""Find wording of ratio and rank: the way that findings are written when they hold no digit."""

from __future__ import annotations

import re

from ledgerpress.gates.prose.matching import occurrences
from ledgerpress.gates.prose.vocabulary import MEASURED, NUMBER_WORD, any_of, blank
from ledgerpress.study import Wording

_HEDGE = rf"(?:{any_of('more_than less_than over under nearly almost about roughly')} )?"
_FRACTION = any_of(
    "thirds? quarters? fourths? fifths? sixths? sevenths? eighths? ninths? tenths? hundredths?"
)
_RATIO = [
    _HEDGE + any_of("twice thrice half halv(?:e|es|ed|ing) (?:doubl|tripl|trebl|quadrupl)(?:e|es|ed|ing)"),
    rf"{_HEDGE}(?:a|one|{NUMBER_WORD})[ -]{_FRACTION}"
    r"(?= ?(?:[,.;:)]|$)| (?:of|as|more|less|fewer|the|off|\w+er)\b)",
    rf"(?:{NUMBER_WORD}|several|many)-?fold",
    r"times (?:as|more|less|fewer|that of|what)",
    any_of("orders?_of_magnitude a_fraction_of majority minority the_bulk_of lion[’']s_share"),
    r"most of the (?:bill|cost|spend|money|gap|difference|saving|tokens|requests|runs|questions|answers)",
]
_QUALITY = any_of("expensive costly accurate efficient reliable economical effective often")
_MEASURE = any_of("bills? costs? spend prices? scores? accuracy recall shares? totals? peaks? surcharges?")
_SIZE = any_of("higher lower larger smaller bigger greater longer shorter")
_DEGREE = rf"(?:{any_of('much far slightly even still also no not always consistently')} |\x01+ (?:\w+ )?)?"
_RANK = [
    any_of("(?:cheap|costli|dear|prici|fast|slow|quick)(?:er|est)(?:_than)? (?:better|worse)(?:_than)?"),
    any_of("best worst highest lowest largest smallest biggest greatest longest shortest"),
    "fewest|fewer(?: than)?",
    any_of(
        "out(?:perform|scor|spen|rank|pac)\\w+ outdid beats? beaten undercuts? surpass\\w* superior inferior"
    ),
    r"(?:ranks?|ranked|came|comes|finished|placed) (?:first|second|last|top|bottom)|c[ao]mes? out ahead",
    rf"(?:more|less|most|least) {_QUALITY}(?: than)?",
    rf"(?:more|less|{_SIZE})(?: (?!rather\b|other\b)[\w’'-]+){{0,4}}? than",
    rf"(?:made|had|used|needed|took|gave|got|answered|lost|kept) {_DEGREE}(?:the )?(?:more|less|most|least) "
    rf"(?:\w+ )?{MEASURED}(?: than)?",
    rf"{_SIZE} (?:\w+ )?{_MEASURE}",
    rf"(?:was|were|is|are|scored|scores|ran|came out) {_DEGREE}{_SIZE}",
    rf"(?:costs?|paid|pays|spent|spends|billed|scored|saved|remembered|recalled|forgot) "
    rf"{_DEGREE}(?:the )?(?:more|less|most|least)(?: than)?",
]
_WORDING = re.compile(rf"(?<!\w)(?:{'|'.join([*_RATIO, *_RANK])})(?!\w)", re.IGNORECASE)

_IDIOMS = re.compile(
    r"\b(?:"
    + "|".join(
        [
            r"double[ -](?:check|count|quot|click|blind|precision|entry|bill|spac)\w*|doubles as",
            r"(?:count(?:s|ed|ing)?(?: \w+){0,2}|thinks?|appears?|listed|printed) twice(?! as| the)",
            r"(?:first|second|other|latter|later|earlier|top|bottom|upper|lower|left|right|each|either) half",
            r"(?:two|both) halves|half[ -](?:written|way|life|open|finished|hearted|the (?:story|battle))",
            r"at (?:best|worst)",
            r"(?:best|worst)[ -](?:case|practices?|efforts?|guess|known|read|seen|understood|viewed)",
            r"(?:the best of our|our best|do(?:es)? (?:its|their) best)|for better or (?:for )?worse",
            r"better (?:to|understand\w*|understood|known|read|seen|described|still)|to better",
            r"(?:higher|lower|more|less|up|left|right) is (?:better|worse|cheaper)",
            r"\w+est first(?= ?[,.;)]|$)|(?:more|less) than (?:is|was) needed",
            r"\w+ than (?:we |one |you )?(?:had |might |would )?(?:intend|expect|plann|hop|thought)\w*",
            r"(?:lower|higher) (?:bound|panel|case|level|row)s?|no longer|more or less|more often than not",
            r"(?:nothing|little|anything) (?:more|less) than|more than (?:once|one|just|merely)",
            r"(?:is|are) (?:no )?more than an?(?! (?:\w+th|third|quarter|dozen|hundred|thousand|\w+illion))",
        ]
    )
    + r")\b",
    re.IGNORECASE,
)
# To ask is not to claim, unless the question takes the answer for granted, as "Why is it cheaper?" does.
_ASKING = re.compile(
    r"\bwhether\b[^.;:,!?]*"
    r"|(?:^|(?<=[.!?:] ))(?:which|what|who|is|are|was|were|do|does|did|can|will|would)\b[^.!?]*\?",
    re.IGNORECASE,
)


def find_wording(text: str, edits: Wording) -> list[tuple[int, int]]:
    """The start and end of each. A removed phrase silences whatever it is part of, or is part of it."""
    visible = blank(blank(text, _IDIOMS), _ASKING)
    spans = [match.span() for match in _WORDING.finditer(visible)]
    for phrase in edits.add:
        spans += [span for span in occurrences(phrase, text) if not _overlaps(span, spans)]
    removed = [span for phrase in edits.remove for span in occurrences(phrase, text)]
    return sorted(span for span in spans if not _overlaps(span, removed))


def _overlaps(span: tuple[int, int], others: list[tuple[int, int]]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)
