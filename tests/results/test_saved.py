import datetime
import io
import json
import zipfile
from dataclasses import replace

import check
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiewave as tw
from tiewave.io.saved_data import decode, encode


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def replacing(old, new):
    return lambda members: members.update({"fit.json": members["fit.json"].replace(old, new)})


def test_a_loaded_fit_reads_checks_and_simulates_alike(fit, tmp_path):
    loaded = tw.load(fit.save(tmp_path / "fit.tw"))
    assert loaded.to_dict() == fit.to_dict() and str(loaded.summary()) == str(fit.summary())
    assert loaded.gof(nsim=20).to_dict() == fit.gof(nsim=20).to_dict()


def test_a_loaded_model_gives_the_same_fit_again(tergm, tmp_path):
    loaded = tw.load(tergm.save(tmp_path / "fit.tw"))
    assert loaded.model.fit(seed=loaded.seed, **loaded.options).params.equals(tergm.params)


def test_groups_labels_and_options_survive(tmp_path):
    days = tuple(pd.Timestamp(2020, month, 1) for month in (1, 2, 3))
    panels = {("x", k): check.load_panel(name).data for k, name in enumerate(["composition32", "missing30"])}
    panels = {
        name: tw.Panel.from_data(
            replace(data, waves=days, actors=tuple(f"00{k}é" for k in data.actors), notes=("a",))
        )
        for name, data in panels.items()
    }
    model = tw.SAOM(panels, "friends ~ recip", max_degree={"friends": 20})
    loaded = tw.load(tw.Fit.from_params(model, [3, 3, 3, 3, -1, 1]).save(tmp_path / "fit.tw")).model
    assert loaded.options == model.options and list(loaded.groups) == list(panels)
    for ours, theirs in zip(loaded.groups.values(), model.groups.values(), strict=True):
        assert (ours.actors, ours.waves, ours.present, ours.notes) == (
            theirs.actors,
            days,
            theirs.present,
            ("a",),
        )


LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.dates()


@given(
    st.recursive(LEAVES, lambda x: st.lists(x) | st.tuples(x, x) | st.dictionaries(LEAVES, x), max_leaves=8)
)
def test_values_come_back_as_they_were(value):
    both = [value, datetime.datetime(2020, 1, 2, 3)]
    assert repr(decode(json.loads(json.dumps(encode(both, []), allow_nan=False)), [])) == repr(both)


def test_a_damaged_file_is_refused_or_unharmed(ergm, tmp_path):
    path = ergm.save(tmp_path / "fit.tw")
    whole, random = path.read_bytes(), np.random.default_rng(1)
    for place in random.integers(len(whole), size=40):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert tw.load(path).to_dict() == ergm.to_dict()
        except tw.DataError as error:
            assert "fit.tw" in str(error)
    for content in (b"", b"id,sex\n1,2\n", whole[: len(whole) // 2]):
        path.write_bytes(content)
        with pytest.raises(tw.DataError, match="damaged"):
            tw.load(path)
    with pytest.raises(tw.DataError, match="Cannot read"):
        tw.load(tmp_path / "absent.tw")


def pickled(members):
    content = io.BytesIO()
    np.save(content, np.array([{}], object), allow_pickle=True)
    members["0.npy"] = content.getvalue()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (replacing(b'"tiewave_format": 1', b'"tiewave_format": 2'), "newer tiewave"),
        (replacing(b"40, 40]", b"40, 20]"), "damaged"),
        (replacing(b'"actors": {"tuple": [0, ', b'"actors": {"tuple": ['), "damaged"),
        (replacing(b"+ mutual", b"+ mutuel"), "cannot be built again"),
        (replacing(b"+ mutual", b"+ ttriple"), "no longer gives"),
        (pickled, "damaged"),
    ],
)
def test_a_file_that_does_not_hold_together(ergm, tmp_path, change, words):
    with pytest.raises(tw.DataError, match=words):
        tw.load(rewritten(ergm.save(tmp_path / "fit.tw"), change))


def test_a_failed_save_leaves_the_earlier_file(ergm, saom, tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    path = ergm.save(tmp_path / "fit.tw")
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(tw.DataError, match="No space left"):
        saom.save(path)
    assert list(tmp_path.iterdir()) == [path] and tw.load(path).params.equals(ergm.params)
