"""Objects as R itself saves them; objects.R writes the file."""

from pathlib import Path

import numpy as np
import pytest

import tiewave as tw

pytestmark = pytest.mark.filterwarnings("ignore::tiewave.DataWarning")

FILE = Path(__file__).with_name("objects.RData")
IDS = ["007", 12, 15]
WAVE = np.array([[0, 1, 1], [1, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize(
    ("name", "waves"),
    [
        *((name, [WAVE]) for name in ("by_row", "words", "counts", "renamed", "nominations")),
        ("sparse", [WAVE, WAVE | WAVE.T, np.triu(WAVE)]),
        ("backwards", [WAVE, WAVE.T]),
        ("time_first", [WAVE, WAVE.T]),
        ("relations$advice", [WAVE.T]),
    ],
)
def test_networks(name, waves):
    assert tw.Panel(tw.read_network(FILE, objects=name), actors=IDS).equals(tw.Panel(waves, actors=IDS))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objects": "gap"}, "part 2 of the list"),
        ({"objects": "relations"}, r"relations\$friends"),
        ({"objects": "relations*"}, "do not tell the order"),
        ({"objects": "wave", "only": {"kind": "advice"}}, "only= cannot apply"),
    ],
)
def test_nothing_is_passed_over(options, message):
    with pytest.raises(tw.DataError, match=message):
        tw.read_network(FILE, **options)


def test_attributes_keep_their_names():
    frame = tw.Panel({}, tw.read_attributes(FILE, objects=["pupils", "sex", "town"])).to_frame()
    assert frame.loc[IDS].to_dict("list") == {
        "rank": [3, 2, 1],
        "age": [12, 13, 14],
        "sex": ["f", "f", "m"],
        "town": ["a", "b", "c"],
    }
