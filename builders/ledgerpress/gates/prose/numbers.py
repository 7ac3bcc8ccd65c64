"""Find the numbers in English prose, and pass over years, versions, identifiers, citations and idioms."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

from ledgerpress.gates.prose.vocabulary import MEASURED, NUMBER_WORD, SCALES, SMALL_NUMBERS, any_of, blank

_MONTH = any_of(
    """Jan(?:uary)? Feb(?:ruary)? Mar(?:ch)? Apr(?:il)? May June? July? Aug(?:ust)? Sep(?:t|tember)?
    Oct(?:ober)? Nov(?:ember)? Dec(?:ember)?"""
)
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_START = r"(?<![\w$€£.,\x01])"
# The number ends here, and nothing after it makes it a quantity.
_NO_UNIT = rf"(?![\w%×\x01]|[.,]\d|[ -]*(?:%|×|(?i:{MEASURED}|fold)\b)| (?:out )?of (?:the )?[\d\x01])"
_AND_MORE = r"(?:(?:,? and |,? or |, | to |[-–])"

_LABEL = any_of(
    """fig(?:ure)?s?\\.? tables? sections? chapters? appendi(?:x|ces) parts? equations? eq\\.
    panels? pages? pp?\\. notes? steps? phases? stages? draws? run arm seeds? trials? question items? lines?
    issue level tier versions? releases? revisions? editions? vol(?:ume)?\\.?
    schema format status code port exit"""
)
_PRODUCT = any_of(
    """python node(?:\\.js)? java pi pi-fold codex opencode claude opus sonnet haiku gpt gemini llama
    qwen mistral deepseek grok duckdb polars altair jinja weasyprint pango chromium debian ubuntu
    macos windows linux curl apache ledgerpress bagit unicode"""
)
_DISCOURSE = any_of(
    """reasons ways things parts steps kinds sorts senses sides limits limitations caveats cautions
    sections panels columns remarks observations lessons ideas explanations readings consequences
    conventions rules halves contributions assumptions definitions terms
    classes types categories"""
)
_NOT_NUMBERS = [
    re.compile(pattern)
    for pattern in (
        # Addresses, DOIs, hashes and other identifiers that may start with a digit.
        r"(?i)\b(?:[a-z]+://|www\.|doi:|arxiv: ?|isbn:? ?|10\.\d{4,}/)\S+|\S+@\S+\.\w+",
        r"\b(?=[\da-f-]*[a-f])(?=[\da-f-]*\d)[\da-f]{7,}(?:-[\da-f]{4,})*\b|\b(?:\d{4}-){3}\d{3}[\dX]\b",
        r"(?i)\b\w[\w./-]*\.(?:jsonl?|csv|toml|md|py|sql|html|pdf|png|svg|txt|zip|gz)\b",
        r"\b(?:[23]D|2FA|4o|24/7|(?:8|16|32|64)-bit)\b|[#§] ?\d+(?:\.\d+)*",
        # Dates and times of day.
        rf"\b{_YEAR}-[01]\d(?:-[0-3]\d(?:[T ][\d:.]{{5,}}Z?)?)?\b|\b\d\d?/\d\d?/{_YEAR}\b",
        rf"{_START}{_DAY}{_AND_MORE}{_DAY})? (?:of )?{_MONTH}\b(?:\.?,? {_YEAR}\b)?",
        rf"\b{_MONTH}\.? (?:{_DAY}(?:, {_YEAR})?|{_YEAR}){_NO_UNIT}",
        r"\b[0-2]?\d:[0-5]\d(?::[0-5]\d)? ?(?:UTC|GMT|[ap]\.?m\b)",
        # Typed citations, and the numbers of a heading or of a list that runs on.
        r"\[\d{1,3}(?:(?:, ?|[-–])\d{1,3})*\]|^\d{1,2}(?:\.\d{1,2})*\. (?=[A-Z])",
        # Things that a number names, and versions.
        rf"(?<!per )(?<!each )\b(?i:{_LABEL}) \d+(?:\.\d+)*[a-z]?{_AND_MORE}\d+(?:\.\d+)*[a-z]?)*{_NO_UNIT}",
        rf"\b(?i:{_PRODUCT}) \d+(?:\.\d+)*\+?(?: (?:to|and|or) \d+(?:\.\d+)+)?{_NO_UNIT}",
        rf"\b(?!USD|EUR|GBP)[A-Z][a-z]*[A-Z][A-Za-z]* \d+(?:\.\d+)*{_NO_UNIT}",
        rf"(?<=[a-z,] )[A-Z][a-z]+ \d+\.\d+{_NO_UNIT}",
        rf"{_START}\d+(?:\.\d+){{2,}}[\w+-]*",
        r"(?i)\b(?!(?:top|bottom|over|under|sub|about|only|usd|x)-?\d)"
        r"[a-z][a-z_]*(?:[-./][a-z_]+)*[-./]?\d[\w./-]*(?![\w./-]*%)",
        # Idioms, units, and counts of the text's own parts.
        rf"(?i)\b(?:two|three|four|five) (?:(?!{MEASURED}\b|of\b)[a-z]+ )?{_DISCOURSE}\b",
        r"(?i)\b(?:two|three)-(?:sided|way|tailed|step|column|dimensional)\b",
        r"(?i)\b(?:one|a \w+) or two\b|\b(?:zero|one|two) or more\b|\bthousands separator",
        r"(?i)\bin two\b(?! \w)",
        r"(?i)\b(?:the|these|those) two\b(?= ?(?:[,.;:)]|$)"
        r"| (?:are|were|is|differ|agree|do|did|have|can|cannot|apart|in)\b)",
        r"(?i)\b(?:non-?|never |not |rather than |(?:starts?|begins?) (?:at|from) )zero\b",
        r"(?i)\b(?:treat|count|read|show)\w* (?:\w+ )?as zero\b",
        r"(?i)\bzero[- ](?:based|shot|sum|width|indexed|in on)\b",
        r"(?i)(?:\bper[ -]|(?<=\x01) )(?:hundred|thousand|million|billion)\b",
    )
]
_A_YEAR = re.compile(rf"{_START}{_YEAR}(?:s|[a-d]|[-–](?:{_YEAR}|\d\d))?(?![\w%×\x01]|[.,]\d)")
_TAKES_A_QUANTITY = any_of(
    "at costs? was were is are reached made took paid spent totall?ed only about exactly"
)
_BEFORE_A_QUANTITY = re.compile(rf"(?i)(?:\b{_TAKES_A_QUANTITY}|=) ?$")
_BEFORE_A_YEAR = re.compile(r"(?i)\b(?:in|the|since|its|our|their) $")
_RECENT_YEARS = range(2015, 2036)
_RUN_ON_ITEM = re.compile(r"\(([1-9])\)")

_DIGITS = r"(?:[$€£] ?)?(?:\d+(?:[,.]\d+)*|(?<!\w)\.\d+)(?: ?%|[a-zA-Z×]+\b|×)?|[¼-¾⅐-⅞]"
_SPELT = rf"\b{NUMBER_WORD}(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and ){NUMBER_WORD})*\b"
_VAGUE = r"\b(?:dozens|hundreds|thousands|millions|billions|tens(?= of))\b"
_ORDINAL = r"\b(?:(?:twen|thir|for|fif|six|seven|eigh|nine)tieth|\w+teenth|eleventh|twelfth)\b"
_NUMBER = re.compile(f"{_DIGITS}|{_SPELT}|{_VAGUE}|{_ORDINAL}", re.IGNORECASE)

# "One" is mostly a pronoun or an article. It is a result only when it counts something that is measured.
_IN_GENERAL = any_of(
    "per for_each for_every at_a_time to with after by a an each is can cannot may might does alone says"
)
_ONE_COUNTS = re.compile(rf"(?i) (?:more |other |further |single )?{MEASURED}\b(?! {_IN_GENERAL}\b)")
_TAKES_AN_ARTICLE = any_of(
    "any each every no from within than is are for as of the that this which on at in into"
)
_ONE_IS_GENERIC = re.compile(rf"(?i)\b{_TAKES_AN_ARTICLE} $")


@dataclass(frozen=True)
class Number:
    """`amount` is None where the words give no exact one, as with "hundreds"."""

    start: int
    end: int
    amount: Decimal | None


def find_numbers(text: str) -> list[Number]:
    """`text` has values and code blanked out, as `reading.Words` has."""
    visible = text
    for pattern in _NOT_NUMBERS:
        visible = blank(visible, pattern)
    visible = _A_YEAR.sub(lambda match: "\x02" * len(match[0]) if _is_year(match) else match[0], visible)
    items = [int(item) for item in _RUN_ON_ITEM.findall(visible)]
    if len(items) > 1 and items == list(range(1, len(items) + 1)):
        visible = blank(visible, _RUN_ON_ITEM)
    return [
        Number(match.start(), match.end(), _amount(match[0]))
        for match in _NUMBER.finditer(visible)
        if match[0].lower() != "one" or _one_is_a_count(match)
    ]


def _is_year(match: re.Match[str]) -> bool:
    before, after = match.string[: match.start()], match.string[match.end() :]
    if re.match(_NO_UNIT, after):
        return not _BEFORE_A_QUANTITY.search(before)
    return bool(_BEFORE_A_YEAR.search(before)) and int(match[0][:4]) in _RECENT_YEARS


def _one_is_a_count(match: re.Match[str]) -> bool:
    before, after = match.string[: match.start()], match.string[match.end() :]
    if re.match(r"(?i) (?:dollar|cent|percent|per cent)\b| (?:out of|in) \x01", after):
        return True
    return bool(_ONE_COUNTS.match(after)) and not _ONE_IS_GENERIC.search(before)


def _amount(written: str) -> Decimal | None:
    if digits := re.search(r"\d[\d,]*(?:\.\d+)?|\.\d+", written):
        return Decimal(digits[0].replace(",", ""))
    if len(written) == 1:
        return Decimal(str(unicodedata.numeric(written)))
    total = group = 0
    for word in re.findall(r"\w+", written.lower().replace(" and ", " ")):
        if word in SMALL_NUMBERS:
            group += SMALL_NUMBERS[word]
        elif word not in SCALES:
            return None
        elif SCALES[word] < 1000:
            group = (group or 1) * SCALES[word]
        else:
            total, group = total + (group or 1) * SCALES[word], 0
    return Decimal(total + group)
