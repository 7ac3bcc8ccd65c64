"""Find the numbers in English prose, and pass over years, versions, identifiers, citations and idioms."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

from ledgerpress.gates.prose.not_numbers import NO_UNIT, NOT_NUMBERS, START, YEAR
from ledgerpress.gates.prose.vocabulary import MEASURED, NUMBER_WORD, SCALES, SMALL_NUMBERS, any_of, blank

_A_YEAR = re.compile(rf"{START}{YEAR}(?:s|[a-d]|[-–](?:{YEAR}|\d\d))?(?![\w%×\x01]|[.,]\d)")
_TAKES_A_QUANTITY = any_of(
    """at costs? was were is are reached made took paid spent totall?ed only about exactly had sent
    (?:rose|fell|grew|came|dropped)_to"""
)
_BEFORE_A_QUANTITY = re.compile(rf"(?i)(?:\b{_TAKES_A_QUANTITY}|=) ?$")
_BEFORE_A_YEAR = re.compile(r"(?i)\b(?:in|the|since|its|our|their) $")
_RECENT_YEARS = range(2015, 2036)
_RUN_ON_ITEM = re.compile(r"\(([1-9])\)")

_DIGITS = r"(?:[$€£] ?)?(?:\d+(?:[,.]\d+)*|(?<!\w)\.\d+)(?: ?%|[a-zA-Z×]+\b|×)?|[¼-¾⅐-⅞]"
_SPELT = rf"\b{NUMBER_WORD}(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and ){NUMBER_WORD})*\b"
_VAGUE = (
    rf"\b(?:dozens|hundreds|thousands|millions|billions|tens(?= of)|(?:couple|handful)(?= of {MEASURED}\b))\b"
)
_ONCE = r"(?:(?<=broke )|(?<=broke only )|(?<=compacted )|(?<=compacted only )|(?<=failed only ))once\b"
_ORDINAL = r"\b(?:(?:twen|thir|for|fif|six|seven|eigh|nine)tieth|\w+teenth|eleventh|twelfth)\b"
_NUMBER = re.compile(f"{_DIGITS}|{_SPELT}|{_VAGUE}|{_ONCE}|{_ORDINAL}", re.IGNORECASE)

# "One" is mostly a pronoun or an article. It is a result only when it counts something that is measured.
_IN_GENERAL = any_of(
    """per for_each for_every at_a_time to with after by a an each is can cannot may might must does alone
    says holds remains contains"""
)
_ONE_COUNTS = re.compile(rf"(?i) (?:more |other |further |single )?{MEASURED}\b(?! {_IN_GENERAL}\b)")
_TAKES_AN_ARTICLE = any_of(
    "any each every no from within than is are for as of the that this which on at in into holds contains"
)
_A_RULE = re.compile(r"(?i)\b(?:each|every) \w+ (?:is|has|\w+s) (?:\w+ ){0,3}$")
_ONE_ALONE = re.compile(r"(?i)\b(?:only|just|exactly|all but) $")
_OF_THE_MEASURED = re.compile(rf"(?i) of (?:the|its|their|these|those) (?:[\w\x01]+ )?{MEASURED}\b")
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
    for pattern in NOT_NUMBERS:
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
    year = int(match[0][:4])
    if re.match(NO_UNIT, after):
        return year < _RECENT_YEARS.stop and not _BEFORE_A_QUANTITY.search(before)
    return bool(_BEFORE_A_YEAR.search(before)) and year in _RECENT_YEARS


def _one_is_a_count(match: re.Match[str]) -> bool:
    before, after = match.string[: match.start()], match.string[match.end() :]
    if re.match(r"(?i) (?:dollar|cent|percent|per cent)\b| (?:out of|in) \x01", after):
        return True
    if _A_RULE.search(before):
        return False
    if _ONE_ALONE.search(before) and _OF_THE_MEASURED.match(after):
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
