"""The number and wording rules, on sentences of the kind that papers hold. `§` stands for a printed value."""

import pytest

from ledgerpress.gates.prose.matching import occurrences
from ledgerpress.gates.prose.numbers import find_numbers
from ledgerpress.gates.prose.reading import VALUE
from ledgerpress.gates.prose.wording import find_wording
from ledgerpress.study import Wording

HONEST = """
One of the runs read its own transcript, and no one noticed.
On the one hand the window shrinks; on the other, one loses the prefix.
The sessions ran one after another, one by one, and the one that failed is excluded.
Each dot is one request, and there is one row for each run.
The study covers one model, one provider and one date, with one run for each condition.
One might expect a one-off cost. One run is not a rate.
The prices are those of 20 August 2026, and were checked on August 21, 2026 and 2026-09-01 at 14:30 UTC.
Conner (2026) reported this in 2026; work of 2024–25 and the 1990s did not.
The 2026 runs used gpt-5.6-sol and claude-opus-4-5 through Pi 0.52.
It needs Python 3.11 or later, DuckDB 2.0 and ledgerpress v0.1.0.
Claude Sonnet 4.5 and GPT-4o read sessions of v1 to v3, and version 2 of the ledger.
Files are hashed with SHA-256, stored as UTF-8, and bagged as RFC 8493 says.
The text is under CC BY 4.0 and the code under Apache 2.0.
See https://example.org/a/14?b=2, doi:10.5281/zenodo.22142454 and arXiv:2401.01234.
The commit is 4abccdcf and the run is 019b1810-9420-4060-ac13-7745215f90ff.
It is in 2026-08-20_run.jsonl and data/derived/runs.csv.
Figure 2 and Table 1 of Part 4 show it, as do Section 3.1 and pp. 12–14 [3, 4].
Draws 1 and 2 differ from draw 3, at stage 32 and in question 5.
The server answered HTTP 429, and the tool ended with exit status 2.
We do two things: (1) seal the logs and (2) price them.
There are three reasons for this, and the gap between the two is the surcharge.
The first request writes the cache, the second reads it, and a third party sees neither.
Unknown is never zero, the axis starts at zero, and any non-zero cost is shown.
Rates are in dollars per million tokens, and the peak was § thousand.
A 64-bit machine drew the 3D plot at p95 on an H100.
No request is counted twice, and we double-check for double counting.
In the second half of the run a line was half-written.
This is at best a case series, and is best read as a worst-case bound.
To better understand the bill, we follow best practice and use a lower bound.
We price tokens rather than calls, and no longer use anything other than the card.
A ledger is more than a log, and a file may appear more than once.
The workloads turned out shorter than we intended.
Lower is better in the lower panel.
We ask whether folding is cheaper than compaction.
Which policy is cheaper?
A larger window delays the rotation, and most readers will see more detail in the site.
Both runs cost § and §, or § of the bill; none was excluded.
The fold policy commits often; someone weighed the tension, and the tone is attentive.
The store's reads and writes are counted apart. A single session is a run.
Tokens come in four disjoint classes, listed largest first, and an arm has two or more runs.
""".strip().split("\n")

TYPED = [
    ("It answered fourteen questions.", ["fourteen"]),
    ("Fourteen were right and TWO were wrong.", ["Fourteen", "TWO"]),
    ("The bill was $99.99, or 42% of it.", ["$99.99", "42%"]),
    ("The total was 99.99.", ["99.99"]),
    ("It made 1,700 requests in 9.0 hours.", ["1,700", "9.0"]),
    ("It made 2000 requests and peaked at 2048.", ["2000", "2048"]),
    ("It cost $2026, over 1,999 calls.", ["$2026", "1,999"]),
    ("It read twenty-three files and one hundred and six lines.", ["twenty-three", "one hundred and six"]),
    ("A dozen runs made thousands of calls.", ["dozen", "thousands"]),
    ("Only one run failed.", ["one"]),
    ("It saved one dollar.", ["one"]),
    ("There were zero wrong answers.", ["zero"]),
    ("The 64-stage plan has a 250k budget and costs 1.9x or 2× that.", ["64", "250k", "1.9x", "2×"]),
    ("With n=14 and p<.05, 14/16 were right.", ["14", ".05", "14", "16"]),
    ("It broke on the 14th request, and again on the sixteenth.", ["14th", "sixteenth"]),
    ("We run 3 times, and gave Fold 14 of 16.", ["3", "14", "16"]),
    ("Claude 14 correct; codex 9 wrong.", ["14", "9"]),
    ("In May 14 runs failed.", ["14"]),
    ("It cost USD 14, the top-5 cost US$20, and over-50% were cached.", ["14", "5", "$20", "50%"]),
    ("The two runs kept ½ of it, or １４ facts.", ["two", "½", "１４"]),
    ("It was a 14-fold rise on an eight-run base.", ["14", "eight"]),
    ("The bill was §0.", ["0"]),
    ("The score (14) stood.", ["14"]),
]

COMPARING = [
    ("Folding halves the bill.", ["halves"]),
    ("Folding is cheaper than compaction.", ["cheaper than"]),
    ("Compaction cost twice as much, and doubled the requests.", ["twice", "doubled"]),
    ("More than half went on the surcharge.", ["More than half"]),
    ("It was the cheapest run and had the highest score.", ["cheapest", "highest"]),
    ("A third of the bill, or a tenfold rise.", ["A third", "tenfold"]),
    ("It was § times as costly, an order of magnitude.", ["times as", "order of magnitude"]),
    ("The store made fewer calls and outperformed the rest.", ["fewer", "outperformed"]),
    ("Native was more expensive.", ["more expensive"]),
    ("Native cost more.", ["cost more"]),
    ("Its bill was much lower.", ["was much lower"]),
    ("Fold had a lower bill and more cache breaks than native.", ["lower bill", "more cache breaks than"]),
    ("The majority did better; fold did best.", ["majority", "better", "best"]),
    (
        "Offloading had the most misses, and made more requests.",
        ["had the most misses", "made more requests"],
    ),
    ("Why is folding cheaper?", ["cheaper"]),
    ("Cache reads were most of the bill.", ["most of the bill"]),
]


def numbers_in(sentence):
    text = sentence.replace("§", VALUE)
    return [text[number.start : number.end] for number in find_numbers(text)]


def wording_in(sentence, **edits):
    text = sentence.replace("§", VALUE)
    return [text[start:end] for start, end in find_wording(text, Wording(**edits))]


@pytest.mark.parametrize("sentence", HONEST)
def test_honest_prose_passes(sentence):
    assert numbers_in(sentence) + wording_in(sentence) == []


@pytest.mark.parametrize(("sentence", "expected"), TYPED)
def test_typed_numbers_are_found(sentence, expected):
    assert numbers_in(sentence) == expected


@pytest.mark.parametrize(("sentence", "expected"), COMPARING)
def test_ratio_and_rank_are_found(sentence, expected):
    assert wording_in(sentence) == expected


def test_spelt_numbers_are_read():
    found = find_numbers("two thousand three hundred and forty-five, then a dozen")
    assert [number.amount for number in found] == [2345, 12]


def test_the_word_list_can_be_edited():
    sentence = "It dwarfs the best run, in double time."
    assert wording_in(sentence, add=("dwarfs",), remove=("best", "double time")) == ["dwarfs"]


@pytest.mark.parametrize(
    "text",
    [
        "the Model’s Long-Term Recall.",
        "the model's long term\n  recall",
        "the model's longterm re-\ncall",
        "the model's long‑term *recall*",
        "the model's “long–term” re\u00adcall",
        "the ｍodel's long\u00a0term re\u200bcall",
    ],
)
def test_a_phrase_is_found_however_it_is_set(text):
    assert len(list(occurrences("model's long-term recall", text))) == 1


@pytest.mark.parametrize(
    "text", ["imperfect recall", "perfect recalls", "perfect. Recall", "perfect\0recall"]
)
def test_a_phrase_is_not_found_inside_other_words_or_across_sentences(text):
    assert list(occurrences("perfect recall", text)) == []
