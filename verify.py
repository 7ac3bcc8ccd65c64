#!/usr/bin/env python3
"""Check this study: `python3 verify.py [--strict] [--json]`. Exits 1 if the verifier refuses it."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

study = Path(__file__).resolve().parent
command = ["-C", str(study), "verify", *sys.argv[1:]]
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"

if (own := study / ".venv/bin/ledgerpress").exists():
    os.execv(own, [own, *command])
if importlib.util.find_spec("ledgerpress"):
    os.execv(sys.executable, [sys.executable, "-m", "ledgerpress", *command])
if installed := shutil.which("ledgerpress"):
    os.execv(installed, [installed, *command])
print("error: ledgerpress is not installed. Install it as README.md says.", file=sys.stderr)
sys.exit(2)
