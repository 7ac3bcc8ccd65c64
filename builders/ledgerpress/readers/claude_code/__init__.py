"""Claude Code transcripts: a session's main file, with its sub-agents and its compaction calls."""

from ledgerpress.readers.claude_code.files import NAME, group, recognise
from ledgerpress.readers.claude_code.session import read
from ledgerpress.readers.source import Format

FORMAT = Format(NAME, recognise, read, group)
