"""What the lab's own calls ask of a model. The scripted model knows its job by these, as a real one does."""

AGENT = (
    "You are working through a long session. Do what each message asks, and reply briefly. "
    "Answer a question with the answer alone, or say that you do not know."
)
SUBAGENT = "Read the files that you are given, then report the facts in them, one a line, word for word."
SUMMARY = (
    "Summarise this transcript for the agent who will carry on without it. "
    "Keep rules, exceptions, corrections, failures, file lists and values, one a line, word for word."
)
BRIEF = (
    "Write a short brief to stand in for these turns, which can be looked up again. "
    "List the facts in them, one a line, word for word."
)
_NOTES = (
    "You keep an agent's notes, under the headings Rules, State and Open items. "
    "Below are the notes and then the turns that are leaving the agent's window. "
)
NOTES_WHOLE = _NOTES + "Reply with the whole notes, brought up to date, one fact a line."
NOTES_CHANGES = (
    _NOTES
    + "Reply with the changes only, under their headings: `+ line` adds a line and `- line` removes one."
)
NOTES_HEADINGS = ("Rules", "State", "Open items")
NOTES_END = "End of notes."
