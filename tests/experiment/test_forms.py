"""Numbers as listeners type them."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan.experiment.forms import InvalidAnswer, read_entry
from deadpan.study.steps import Question


def asking(**limits):
    return Question(name="hours", text="Hours?", entry="number", **limits)


@given(st.integers(1000, 10**6), st.sampled_from(",."), st.booleans())
def test_a_separator_of_thousands_is_never_a_decimal_point(number, separator, whole):
    with suppress(InvalidAnswer):
        assert read_entry(asking(maximum=10**6, whole=whole), f"{number:,}".replace(",", separator)) == str(
            number
        )


@pytest.mark.parametrize(
    ("typed", "maximum", "stored"),
    [("1,500", 24, "1.5"), ("0,125", 10**6, "0.125"), ("1,50", 10**6, "1.5"), ("10000", 10**6, "10000")],
)
def test_a_number_with_one_meaning_is_stored(typed, maximum, stored):
    assert read_entry(asking(maximum=maximum), typed) == stored
