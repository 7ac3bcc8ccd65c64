"""Records as the readers yield them, for rules that no published table shows by itself."""

from ledgerpress.readers import discovery
from ledgerpress.records import BILL_RECORDS, Message, Note, Visibility


def read(*paths):
    """Every record under these paths, having checked that the bill is the same at both depths."""
    records = []
    for source in discovery.discover(paths).sources:
        full = list(discovery.read(source, bill_only=False))
        assert only(discovery.read(source, bill_only=True), BILL_RECORDS) == only(full, BILL_RECORDS)
        records += full
    return records


def only(records, kind):
    return [record for record in records if isinstance(record, kind)]


def states_at(records, position, context="main"):
    """Each text before `position` and its state, in a context that branches straight from the main one."""
    start = next((r.branched_at for r in records if hasattr(r, "branched_at") and r.context == context), 0)
    seen = [
        record
        for record in only(records, (Message, Note, Visibility))
        if record.position < position
        and (record.context == context or (record.context == "main" and record.position <= start))
    ]
    states = {key: change.state for change in only(seen, Visibility) for key in change.subjects}
    return {item.text: states.get(item.key, "visible") for item in only(seen, (Message, Note)) if item.text}
