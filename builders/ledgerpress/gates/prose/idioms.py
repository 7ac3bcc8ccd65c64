"""Where the words of ratio and rank state no result: in idioms, definitions, questions and suppositions."""

from __future__ import annotations

import re

from ledgerpress.gates.prose.vocabulary import any_of, whole_words

_EXTREME = r"(?:\w+est|best|worst|(?:most|least) \w+)"
_OF_THE_STUDY = any_of(
    """ways? limitations? threats? weakness(?:es)? caveats? concerns? risks?
    source_of_(?:uncertainty|error|bias) estimates? views? picture sense understanding tooling design"""
)
_REST_OF_CLAUSE = r"(?:(?! (?:and|but|because|since|so|yet|which) )[^.;:,!?])*"

IDIOMS = whole_words(
    r"double[ -](?:check|count|quot|click|blind|precision|entry|bill|spac|edged|dash|hyphen)\w*|doubles as",
    r"(?:(?:count|check)(?:s|ed|ing)?(?: \w+){0,2}|thinks?|appears?|listed|printed|same \w+)"
    r" twice(?! as| the)",
    r"(?:first|second|other|latter|later|earlier|top|bottom|upper|lower|left|right|each|either) half",
    r"(?:two|both) halves|half[ -](?:written|way|life|open|finished|hearted|precision|the (?:story|battle))",
    r"(?:aims?|goals?|purposes?|contributions?|reasons?|answer) (?:is|are) (?:two|three)-?fold",
    r"(?:five|ten)-?fold cross|majority vot\w+|longest (?:common|shared|matching|unchanged)",
    r"at (?:best|worst)|it is best to",
    r"(?:best|worst)[ -]"
    r"(?:case|practices?|efforts?|guess|known|read|seen|understood|viewed|described|thought)",
    r"(?:the best of our|our best|do(?:es)? (?:its|their) best)|for better or (?:for )?worse",
    r"better (?:to|understand\w*|understood|known|read|seen|described|still)|to better",
    r"(?<!cost )(?<!spent )(?:more|less) than (?:is|was) needed",
    r"(?:long|short|hard|easi)er than (?:we |one |you )?(?:had |might |would )?"
    r"(?:intend|expect|plann|hop|thought)\w*",
    r"(?:lower|higher) (?:bound|panel|case|level|row)s?|no longer|more or less|more often than not",
    r"(?:nothing|little|anything|depends on) (?:more|less) than|more than (?:once|one|just|merely)",
    r"(?:more|less) (?:an? \w+|of an? \w+|suggestive|descriptive|illustrative|indicative) than",
    r"(?:is|are) (?:no )?more than an?(?! (?:\w+th|third|quarter|dozen|hundred|thousand|\w+illion))",
    r"(?:first|last|later|latest|newest) (?:\w+ )?wins",
    rf"(?!cheap)(?:{_EXTREME}|better|more \w+) {_OF_THE_STUDY}"
    r"(?! (?:to|of) (?:run|cut|sav|reduc|manag|keep))",
    # How to read a figure, and what a method picks.
    r"(?:higher|lower|more|less|up|left|right) is (?:better|worse|cheaper)",
    rf"(?:high|low|larg|small|dark|light|long|short|tall|wid)er \w+"
    rf" (?:mean|indicate|denote)s? {_REST_OF_CLAUSE}",
    rf"\w+est first(?= ?[,.;)]|$)|from (?:the )?{_EXTREME} to (?:the )?{_EXTREME}",
    rf"(?:defined as|lists) the (?:\w+ with the )?{_EXTREME}|the (?:larger|smaller) \w+ (?:to|by) the \w+er",
    rf"is the {_EXTREME} (?:\w+ ){{1,2}}(?:in|of) (?:an?|each)",
    r"(?:requests?|calls?) that (?:reads?|has|have|uses?) (?:fewer|more)(?: \w+){0,2} than",
    rf"we (?:take|keep|use|choose|pick|select|drop|list|plot) (?:only )?the {_EXTREME}",
)

# To ask is not to claim, unless the question takes the answer for granted, as "Why is it cheaper?" does.
QUESTIONS = re.compile(
    r"\bwhether\b(?! or not\b| \w+ed (?:in|by|as)\b| (?:in|by)\b)[^.;:,!?]*"
    r"|(?:^|(?<=[.!?:] ))(?:which|what|who|is|are|was|were|do|does|did|can|will|would)\b[^.!?]*\?",
    re.IGNORECASE,
)

_INTENDS = any_of("aims? goals? purpose try tries tried meant intended designed order expected hoped")
# Each covers only the words that it governs, so that a result later in the sentence is still seen.
SUPPOSITIONS = whole_words(
    r"(?:if|unless|when|whenever|whose|until) (?!anything)(?:[\w’'-]+ ){1,5}?(?:is|are|exceeds?|grows?|costs)"
    r" (?:\w+ )?\w+(?: than)?",
    r"if (?!anything)(?:[\w’'-]+ ){1,5}?(?:was|were) (?:more |less )?\w+(?: than)?",
    r"(?:would|could|might|should|must) (?:not )?(?:be|cost|make it) (?:more |less )?\w+(?: than)?",
    r"an? \w+er \w+ (?:would|could|might)",
    rf"{_INTENDS} (?:\w+ )?to (?!have\b)\w+(?: (?!and\b|but\b|that\b)\w+){{0,3}}(?: than)?",
    r"(?:an? \w+) (?:that|who) (?:reduces|cuts|lowers|raises|improves|needs|uses)",
    rf"(?:hypothesis that|how much) {_REST_OF_CLAUSE}",
    rf"(?:(?:do|does) not|cannot|can[’']t) (?:claim|mean|say|tell|imply|conclude) {_REST_OF_CLAUSE}",
    rf"(?:no claim(?: about which)?|nothing here (?:shows|says|implies)) {_REST_OF_CLAUSE}",
    r"(?:can|may) make (?:\w+ ){1,3}?\w+er",
    rf"we (?:hypothesi[sz]ed?|predicted|assumed?|expected) that {_REST_OF_CLAUSE}",
)
