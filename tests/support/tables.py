from ledgerpress.workflows.loose import open_logs


def derive(paths, model=None, rates=None):
    """The study that stands for loose logs, and every table of theirs."""
    with open_logs(paths, model, rates, eager=True) as tables:
        return tables.study, tables.derive(private=True)
