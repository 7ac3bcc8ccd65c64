import sys, cProfile, pstats, time
from pathlib import Path
from ledgerpress.workflows.search import search
from ledgerpress.fingerprint import code_fingerprint
from ledgerpress.readers.discovery import formats
import ledgerpress.workflows.report, ledgerpress.cli.summary, ledgerpress.readers.claude_code.reading
from ledgerpress.workflows.loose import warm_up

code_fingerprint()
formats()
warm_up()
from ledgerpress.cli import main

p = cProfile.Profile(time.thread_time)
p.enable()
try:
    main(["report", *sys.argv[1:]])
except SystemExit:
    pass
p.disable()
pstats.Stats(p, stream=sys.stderr).strip_dirs().sort_stats("cumtime").print_stats(110)
