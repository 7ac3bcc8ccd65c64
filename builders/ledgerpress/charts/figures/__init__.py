"""One module for each built-in chart. Its `draw(view)` gives None if the evidence lacks what it needs."""

NEEDS = {
    "window_trace": "per-request logs with token counts, not an extract or a table of results",
    "cost_anatomy": "a run with a known cost: recorded, reported, or priced by a rate card",
    "billed_against_base": "a run with token counts and a rate card, so that its base-rate cost is known",
    "bill_dots": "a run with a count of requests and a known cost",
    "bill_gap": "two runs, or two arms, of one grade with known bills",
    "tool_costs": "logs with tool results, and a rate card for their model",
    "cache_retention": "per-request logs of a run that read from a prompt cache",
    "break_rates": "per-request logs in which the cache broke",
    "score_against_cost": "a run with both a cost and an exam score, from answers or reported totals",
    "exam_grid": "an answer to each question: declare the questions, or give a CSV of graded answers",
    "carriage": "exam answers found in transcripts that have not been redacted",
    "brief_pull": "questions that name a `subject`, and runs whose briefs or summaries can be read",
    "store_calls": "calls to a store, or totals of them; `[tools]` in study.toml says which tools count",
    "fidelity_survival": "a transcript that has not been redacted, with a compaction and its summary",
    "policy_lab": "runs that record missed facts, as `ledgerpress lab` does on the long task",
}
