"""OpenCode's sessions, from its SQLite database (1.x, 2.x or upgraded) or its older folder of JSON files."""

from ledgerpress.readers.opencode.files import NAME, group, recognise
from ledgerpress.readers.opencode.sessions import read
from ledgerpress.readers.source import Format

# The database also holds credentials, so it is never copied into a study.
FORMAT = Format(NAME, recognise, read, group, copyable=False)
