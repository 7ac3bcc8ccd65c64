"""Fuzz the readers with atheris, which is not a dependency: `pip install atheris` first.

    python tests/fuzz/fuzz.py seed CORPUS LOGS...            add these logs to the corpus
    python tests/fuzz/fuzz.py run CORPUS -max_total_time=120  mutate them; takes any libFuzzer flag
    python tests/fuzz/fuzz.py tables CORPUS 30               derive every table from that many of its inputs

The first input of each kind of crash is saved in CORPUS-crashes. Put it in tests/fuzz/cases once it is fixed.
"""

import hashlib
import random
import sys
import tempfile
import traceback
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))
with atheris.instrument_imports(include=["ledgerpress"], enable_loader_override=False):
    from ledgerpress.readers import discovery

    discovery.formats()

from support import bundles, mutations


def seed(corpus, paths):
    corpus.mkdir(parents=True, exist_ok=True)
    for path in paths:
        bundle = bundles.pack(Path(path))
        (corpus / hashlib.sha256(bundle).hexdigest()[:16]).write_bytes(bundle)


def attempt(check, bundle, corpus):
    """Go on after a crash, so that one run finds every kind."""
    with tempfile.TemporaryDirectory() as folder:
        bundles.unpack(bundle, Path(folder))
        try:
            check(Path(folder))
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = next(frame for frame in reversed(frames) if ".venv" not in frame.filename)
            kind = f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
            saved = corpus.with_name(f"{corpus.name}-crashes") / kind
            if not saved.exists():
                print(f"CRASH {saved}: {error!s:.300}", flush=True)
                saved.parent.mkdir(exist_ok=True)
            if not saved.exists() or len(bundle) < saved.stat().st_size:
                saved.write_bytes(bundle)


def mutate(bundle, max_size, seed):
    """JSON is decoded in C, where the fuzzer sees nothing, so most changes are made to the values."""
    chance = random.Random(seed)
    if chance.random() < 0.2 or b"{" not in bundle:
        return atheris.Mutate(bundle, max_size)
    return mutations.mutate(bundle, chance)[:max_size]


def main(command, corpus, *arguments):
    corpus = Path(corpus)
    if command == "seed":
        seed(corpus, arguments)
    elif command == "tables":
        inputs = sorted(corpus.iterdir())
        for file in random.Random(0).sample(inputs, min(int(arguments[0]), len(inputs))):
            attempt(bundles.check_tables, file.read_bytes(), corpus)
    else:
        flags = [sys.argv[0], str(corpus), f"-artifact_prefix={corpus}-", "-timeout=10", *arguments]
        atheris.Setup(
            flags, lambda bundle: attempt(bundles.check_records, bundle, corpus), custom_mutator=mutate
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
