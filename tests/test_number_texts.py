"""How the commands put numbers into words."""

from hypothesis import given
from hypothesis import strategies as st

from gaitid.service.cli.common import counted, score_text


@given(st.integers(0, 100_000))
def test_a_score_is_shown_to_two_places_and_never_rounded_up(hundred_thousandths):
    hundredths = hundred_thousandths // 1000
    assert score_text(hundred_thousandths / 100_000) == f"{hundredths // 100}.{hundredths % 100:02}"


def test_only_one_thing_is_singular():
    assert [counted(count, "walk") for count in range(3)] == ["0 walks", "1 walk", "2 walks"]
    assert counted(2, "person", "people") == "2 people"
