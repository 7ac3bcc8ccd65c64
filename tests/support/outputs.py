from support.studies import snapshot


def published(study):
    """Every file of a study but its caches."""
    return {
        name: content for name, content in snapshot(study).items() if not name.startswith(".ledgerpress/")
    }
