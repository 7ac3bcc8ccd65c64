"""Changes to the lines of a bundle that leave them valid JSON, so that they reach a reader's logic."""

import json

ODD_VALUES = (
    *(None, True, False, 0, 1, 2, -1, 0.5, 10**12, 10**12 + 1, 2**63, 10**30, 1e308, 1e-320),
    *("", " ", "x", "\0", "\ud83d", "../x", "/", "{", "[]", "0", "9" * 5000, "a'\"<b>"),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "1969-12-31T00:00:00Z", "2026-13-45"),
    *([], [None], [[]], [{}], {}, {"": None}),
)


def mutate(bundle, chance):
    lines = bundle.split(b"\n")
    for _ in range(chance.randint(1, 4)):
        at, other = chance.randrange(len(lines)), chance.randrange(len(lines))
        roll = chance.random()
        if roll < 0.1 and len(lines) > 2:
            del lines[at]
        elif roll < 0.2:
            lines.insert(at, lines[other])
        else:
            lines[at] = _with_a_value_changed(lines[at], lines[other], chance)
    return b"\n".join(lines)


def _with_a_value_changed(line, donor_line, chance):
    try:
        row, donor = json.loads(line), json.loads(donor_line)
        places, donated = list(_places(row)), list(_places(donor))
    except (ValueError, RecursionError):
        return line
    if not places:
        return line
    holder, key = chance.choice(places)
    roll = chance.random()
    if roll < 0.15:
        del holder[key]
    elif roll < 0.5 and donated:
        # A value from under the same key, or any id, makes loops and repeats.
        alike = [(h, k) for h, k in donated if k == key or str(k).lower().endswith("id")]
        source, source_key = chance.choice(alike or donated)
        holder[key] = source[source_key]
    else:
        holder[key] = chance.choice(ODD_VALUES)
    return json.dumps(row, separators=(",", ":")).encode()


def _places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
