"""Word lists that the number and wording rules share, each as a regular expression."""

from __future__ import annotations

import re


def any_of(words: str) -> str:
    """Alternatives, split at white space. `_` stands for a space or a hyphen."""
    return "(?:" + "|".join(word.replace("_", "[ -]+") for word in words.split()) + ")"


def whole_words(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(patterns)})(?!\w)", re.IGNORECASE)


def blank(text: str, pattern: re.Pattern[str]) -> str:
    """Put out of sight what matches, keeping every position."""
    return pattern.sub(lambda match: "\x02" * len(match[0]), text)


SMALL_NUMBERS = {
    word: number
    for number, word in enumerate(
        re.findall(
            r"\w+",
            """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
            fifteen sixteen seventeen eighteen nineteen""",
        )
    )
} | {
    word: 10 * tens
    for tens, word in enumerate(
        ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), 2
    )
}
SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}
NUMBER_WORD = any_of(" ".join(sorted([*SMALL_NUMBERS, *SCALES], key=len, reverse=True)))

# What studies count and measure. A number in front of one of these is a result, whatever else it looks like.
MEASURED = any_of(
    """runs? arms? sessions? draws? requests? calls? tokens? dollars? cents? usd percent per_cent points?
    questions? answers? probes? correct(?:ly)? wrong(?:ly)? errors? mistakes? miss(?:es)? facts? compactions?
    rotations? folds? pass(?:es)? breaks? withdrawals? peeks? reads? writes? briefs? summar(?:y|ies) messages?
    turns? stages? files? lines? rows? bytes? [kmg]i?b seconds? minutes? hours? days? times attempts?
    prompts? repl(?:y|ies) cache_(?:breaks?|reads?|writes?|miss(?:es)?) tool_calls?"""
)
