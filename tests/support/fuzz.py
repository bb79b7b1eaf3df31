"""Strategies that spoil a good file."""

import re

from hypothesis import strategies as st

NUMBERS = [
    "0",
    "-1",
    "1",
    "2",
    "3",
    "0.5",
    "128",
    "99999",
    "1e9",
    "9" * 12,
    "9" * 30,
    "1e999",
    "nan",
    "",
    "x",
]
JSON_VALUES = st.sampled_from([None, True, 0, -1, 1, 7, 10**30, 0.5, "", "x", "1", "same", [], {}, [1]])


@st.composite
def damaged(draw, data):
    """One to three slips: a span cut, doubled or overwritten, a number replaced, a line moved, or the end lost."""
    random = draw(st.randoms(use_true_random=True))
    for _ in range(random.randint(1, 3)):
        start = random.randint(0, len(data))
        end, middle = start + random.choice([0, 1, 1, 2, 8, 60]), random.randbytes(random.randint(0, 2))
        slip = random.choice(
            ["bytes", "bytes", "double", "number", "number", "number", "line", "line", "end"]
        )
        if slip == "double":
            middle = data[start:end] * 2
        elif slip == "number" and (numbers := list(re.finditer(rb"\d+", data))):
            (start, end), middle = random.choice(numbers).span(), random.choice(NUMBERS).encode()
        elif slip == "line" and (lines := data.splitlines(True)):
            line = lines.pop(random.randrange(len(lines)))
            for _ in range(random.randint(0, 2)):
                lines.insert(random.randint(0, len(lines)), line)
            start, end, middle = 0, len(data), b"".join(lines)
        elif slip == "end":
            end = len(data)
        data = data[:start] + middle + data[end:]
    return data
