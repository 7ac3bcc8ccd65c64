"""The citation and archive metadata of a deposit, made from study.toml."""

from __future__ import annotations

import html
import json
import re
from typing import Any

from ledgerpress.study import Author, Config, Study

CITATION_FILE = "CITATION.cff"
ZENODO_FILE = ".zenodo.json"


def deposit_metadata(study: Study) -> dict[str, str]:
    """The text of each metadata file, by name. What study.toml does not give is left out."""
    return {CITATION_FILE: _citation(study.config), ZENODO_FILE: _zenodo(study.config)}


def _citation(config: Config) -> str:
    import yaml

    fields = {
        "cff-version": "1.2.0",
        "message": "If you use this study, please cite it as below.",
        "type": "dataset",
        "title": _title(config),
        "abstract": config.description,
        # The format requires an author, and its guide gives this spelling for none.
        "authors": [_cited(author) for author in config.authors] or [{"name": "anonymous"}],
        "date-released": config.date and config.date.isoformat(),
        "doi": _doi(config),
        "url": config.url,
        "license": config.license,
        "keywords": list(dict.fromkeys(config.keywords)),
    }
    return str(yaml.safe_dump(_given(fields), sort_keys=False, allow_unicode=True, width=2**20))


def _zenodo(config: Config) -> str:
    creators = [
        _given({"name": author.name, "affiliation": author.affiliation, "orcid": _orcid(author)})
        for author in config.authors
    ]
    fields = {
        "upload_type": "dataset",
        "title": _title(config),
        # Zenodo reads the description as HTML.
        "description": html.escape(config.description or _title(config), quote=False),
        "creators": creators or [{"name": "anonymous"}],
        "publication_date": config.date and config.date.isoformat(),
        "doi": _doi(config),
        "license": config.license and config.license.lower(),
        "keywords": list(dict.fromkeys(config.keywords)),
        "related_identifiers": config.url and [{"identifier": config.url, "relation": "isSupplementedBy"}],
    }
    return json.dumps(_given(fields), indent=2, ensure_ascii=False) + "\n"


def _cited(author: Author) -> dict[str, Any]:
    """Only "Family, Given" is split: which word of any other name is the family's cannot be guessed."""
    family, comma, given = (part.strip() for part in author.name.partition(","))
    orcid = _orcid(author)
    if comma:
        name = {"family-names": family, "given-names": given}
    else:
        # An entity, which is what `name` makes it, cannot have an affiliation.
        name = {"family-names" if author.affiliation else "name": author.name}
    return _given(
        {**name, "affiliation": author.affiliation, "orcid": orcid and f"https://orcid.org/{orcid}"}
    )


def _title(config: Config) -> str:
    return f"{config.title}: {config.subtitle}" if config.subtitle else config.title


def _doi(config: Config) -> str | None:
    return config.doi and re.sub(r"^(https?://(dx\.)?doi\.org/|doi:)", "", config.doi.strip())


def _orcid(author: Author) -> str | None:
    return author.orcid and author.orcid.strip().rstrip("/").rpartition("/")[2]


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
