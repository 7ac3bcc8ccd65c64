import signal
import threading

import pytest

from ledgerpress.analysis.tasks import Tasks
from support import PATIENCE_S


def test_a_wait_that_was_interrupted_can_be_taken_up_again(request):
    # Not SIGINT, which no longer ends a wait once Polars has been imported.
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGUSR1, before))
    tasks, may_end, ended = Tasks(), threading.Event(), []
    main = threading.get_ident()
    tasks.begin(lambda: ended.append(may_end.wait(PATIENCE_S)))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, signal.pthread_kill, (main, signal.SIGUSR1)).start()
        tasks.wait()
    threading.Timer(0.05, may_end.set).start()
    tasks.wait()
    assert ended == [True]


def test_a_thread_that_wanted_an_interrupted_task_ends_quietly(monkeypatch):
    tasks, complaints = Tasks(), []
    monkeypatch.setattr(threading, "excepthook", complaints.append)
    with pytest.raises(KeyboardInterrupt):
        tasks.do([("table", lambda: signal.raise_signal(signal.SIGINT))])
    tasks.begin(lambda: tasks.do([("table", int)]))
    tasks.wait()
    assert complaints == []
