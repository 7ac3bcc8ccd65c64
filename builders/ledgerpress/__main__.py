"""The command's process. Tests and other programs call `cli.main`, which leaves the collector alone."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def run() -> None:
    # Imports and records make many objects and few cycles, so the default of 700 spends its time on nothing.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from ledgerpress.leaving import as_whole_process

    try:
        with as_whole_process():
            from ledgerpress.cli import main

            main(prog_name="ledgerpress")
    finally:
        # Spares the interpreter a last sweep of every module on its way out.
        gc.freeze()


if __name__ == "__main__":
    run()
