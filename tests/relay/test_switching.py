"""A session that moves to another API sends all its messages spelt anew."""

from itertools import permutations

import pytest

from support import query
from support.wire import MODELS, Talk, rows_of, scripted_relay


def summary(words):
    return ("user", f"Here is a summary of the earlier conversation: {words}")


@pytest.mark.parametrize("redact", [False, True])
@pytest.mark.parametrize("is_cut_again", [False, True])
@pytest.mark.parametrize(("first", "second"), list(permutations(MODELS, 2)))
def test_only_a_new_summary_is_a_compaction(tmp_path, first, second, is_cut_again, redact):
    talk = Talk(first)
    with scripted_relay(tmp_path, redact=redact) as relay:
        relay.say(talk.turn().turn(), "s")
        talk.history = [summary("pears were counted."), ("user", "Go on.")]
        relay.say(talk, "s")
        relay.say(talk.turn().turn(), "s")
    talk.api, talk.model = second, MODELS[second]
    if is_cut_again:
        talk.history = [summary("plums were counted too.")]
    # Resumed, so that under redaction the earlier text is not known.
    with scripted_relay(tmp_path, redact=redact) as relay:
        relay.say(talk.turn(), "s")
    assert query("SELECT rotations FROM runs", tmp_path) == [{"rotations": 1 + is_cut_again}]
    assert rows_of(tmp_path, "comparison")[-1]["change"] == "model_switched"
