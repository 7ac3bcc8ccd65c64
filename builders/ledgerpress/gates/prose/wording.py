"""Find wording of ratio and rank: the way that findings are written when they hold no digit."""

from __future__ import annotations

from ledgerpress.gates.prose.idioms import IDIOMS, QUESTIONS, SUPPOSITIONS
from ledgerpress.gates.prose.matching import occurrences
from ledgerpress.gates.prose.vocabulary import MEASURED, NUMBER_WORD, any_of, blank, whole_words
from ledgerpress.study import Wording

_HEDGE = rf"(?:{any_of('more_than less_than over under nearly almost about roughly')} )?"
_FRACTION = any_of(
    "thirds? quarters? fourths? fifths? sixths? sevenths? eighths? ninths? tenths? hundredths?"
)
_MEASURE = any_of(
    """bills? costs? spend(?:ing)? prices? scores? accuracy recall retention shares? totals? peaks?
    surcharges? hit_rates? token_(?:use|usage|counts?)"""
)
_WHOLE = any_of(
    """bill costs? spend(?:ing)? money gap difference savings? tokens? prompts? requests? calls? runs?
    questions? answers? breaks? misses facts"""
)
_THE = r"(?:(?:the|its|their|our) )?"
_RATIO = [
    _HEDGE + any_of("twice thrice half halv(?:e|es|ed|ing) (?:doubl|tripl|trebl|quadrupl)(?:e|es|ed|ing)"),
    rf"{_HEDGE}(?:a|one|{NUMBER_WORD})[ -]{_FRACTION}"
    r"(?= ?(?:[,.;:)]|$)| (?:of|as|more|less|fewer|the|off|\w+er|was|were|went|came)\b)",
    rf"(?:{NUMBER_WORD}|several|many)-?fold",
    r"(?<!at )times (?:as|more|less|fewer|that of|what)",
    any_of("orders?_of_magnitude a_fraction_of majority minority the_bulk_of lion[’']s_share"),
    rf"(?<!at )(?<!the )most (?:of {_THE}(?:\w+ )?)?{_WHOLE}",
    rf"(?:nearly|almost|virtually) (?:all|every|no|none) (?:of )?{_THE}{_WHOLE}",
    rf"{_MEASURE} (?:was|were) (?:mostly|mainly|largely|almost entirely)",
    rf"(?:^|(?<=[.,;:] )|(?<=and )|(?<=but ))(?:no|none of the) {_WHOLE}"
    r"(?= (?:ever )?(?:crossed|exceeded|reached|missed|scored|answered|broke|went|hit)\b)",
    r"perfect scores?|(?:cut|split) (?:the|its) (?:bill|cost) in two",
]

_QUALITY = any_of(
    """expensive costly accurate efficient reliable economical effective often wasteful frugal
    (?:cost|token)-\\w+"""
)
_SIZE = any_of("higher lower larger smaller bigger greater longer shorter")
_DEGREE = rf"(?:{any_of('much far slightly even still also no not always consistently')} |\x01+ (?:\w+ )?)?"
_USES = any_of(
    """made makes had has used uses needed needs took takes gave gives got gets answered lost loses kept keeps
    sent sends consume[ds] require[ds] cause[ds] produce[ds] incur(?:red|s)"""
)
_RANK = [
    any_of("(?:cheap|costli|dear|prici|fast|slow|quick)(?:er|est)(?:_than)? (?:better|worse)(?:_than)?"),
    any_of("best worst highest lowest largest smallest biggest greatest longest shortest"),
    "fewest|fewer(?: than)?",
    rf"(?:strong|weak|lean|steep|heavi|light)(?:er (?:than|on)|est(?= (?:policy|arm|run|{_MEASURE})\b))",
    any_of(
        """out(?:perform|scor|spen|rank|pac|weigh|number)\\w* outdid beats? beaten undercuts? surpass\\w*
        superior inferior dwarf(?:s|ed)? winner top_scor\\w+ lag(?:s|ged)_behind (?:was|were)_ahead_of"""
    ),
    r"(?:wins|won)(?= ?(?:[,.;]|$)| (?:on|by)\b)",
    r"(?:ranks?|ranked|came|comes|finished|placed) (?:first|second|last|top|bottom)|c[ao]mes? out ahead",
    rf"(?:more|less|most|least) {_QUALITY}(?: than)?",
    rf"(?:more|less|{_SIZE})(?: (?!rather\b|other\b)[\w’'-]+){{0,4}}? than",
    rf"{_USES} {_DEGREE}(?:the )?(?:more|less|most|least) (?:\w+ )?(?:{MEASURED}|context|money)(?: than)?",
    rf"{_SIZE} (?:\w+ )?{_MEASURE}",
    rf"(?:produced|led to|ended with) (?:an? )?{_DEGREE}{_SIZE}",
    rf"(?:was|were|is|are|scored|scores|ran|came out|grew) {_DEGREE}{_SIZE}",
    rf"(?:costs?|paid|pays|spent|spends|billed|scored|saved|remembered|recalled|forgot) "
    rf"{_DEGREE}(?:the )?(?:more|less|most|least)(?: than)?",
    rf"{_MEASURE} (?:exceed(?:s|ed)|(?:was|were) (?:well |far |slightly )?(?:above|below))",
    rf"dominate[ds]? {_THE}{_MEASURE}|{_MEASURE} (?:was|were) dominated",
]

_CHANGES = any_of(
    """reduce[ds] cuts? lower(?:s|ed) raise[ds] increase[ds] decrease[ds] improve[ds] boost(?:s|ed)
    slash(?:es|ed)"""
)
_CHANGED = any_of("fell rose dropped grew shrank improved increased decreased declined went_(?:up|down)")
_CHANGE = [
    rf"(?<!to ){_CHANGES} {_THE}(?:{_MEASURE}|number of {MEASURED})",
    rf"{_MEASURE} {_CHANGED}(?! (?:by|from) the\b)",
    r"save[ds] (?:money|tokens)",
]
_TIE = [
    r"(?:cost|scored|paid|spent) (?:about |nearly |almost |exactly |roughly )?the same(?! \w+s\b)",
    r"(?:the same|identical|equal) (?:scores?|bills?|accuracy|recall)",
    rf"{_MEASURE} (?:was|were) (?:\w+ly |almost )?(?:identical|equal|the same|indistinguishable)",
    rf"as (?:cheap|good|fast|slow|{_QUALITY})(?<!often) as|on (?:a )?par with|(?:arms|runs|policies) tied",
    rf"no (?:\w+ )?difference in {_THE}{_MEASURE}",
]


_RATIOS = whole_words(*_RATIO)
_WORDING = whole_words(*_RATIO, *_RANK, *_CHANGE, *_TIE)


def find_wording(text: str, edits: Wording) -> list[tuple[int, int]]:
    """The start and end of each. A removed phrase silences whatever it is part of, or is part of it."""
    stated = blank(blank(text, IDIOMS), QUESTIONS)
    spans = [match.span() for match in _WORDING.finditer(blank(stated, SUPPOSITIONS))]
    # "Would halve the bill" is as exact as "halves the bill", so no supposition excuses a ratio.
    spans += [match.span() for match in _RATIOS.finditer(stated) if not _overlaps(match.span(), spans)]
    for phrase in edits.add:
        spans += [span for span in occurrences(phrase, text) if not _overlaps(span, spans)]
    removed = [span for phrase in edits.remove for span in occurrences(phrase, text)]
    return sorted(span for span in spans if not _overlaps(span, removed))


def _overlaps(span: tuple[int, int], others: list[tuple[int, int]]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)
