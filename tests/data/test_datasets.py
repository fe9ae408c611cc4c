import functools
import http.server
import threading
import zipfile

import check
import numpy as np
import pandas as pd
import pytest
import rdata

import tiewave as tw


@pytest.mark.parametrize("pupils", [129, 160])
def test_glasgow_equals_the_reference_data(shared, pupils):
    ours = tw.datasets.glasgow(shared / "files" / "glasgow", pupils=pupils)
    reference = check.load_panel(f"glasgow{pupils}", shared / "reference")
    for wave in (1, 2, 3):
        np.testing.assert_array_equal(ours.matrix(wave=wave), reference.matrix(wave=wave))
    for name, values in reference.data.attributes.items():
        np.testing.assert_array_equal(ours.data.attributes[name], values)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback server with an archive of simulated data, laid out as the Glasgow one is."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.delenv("TIEWAVE_GLASGOW", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    ids = ["s1", "s2", "s3"]
    table = functools.partial(pd.DataFrame, index=pd.Index(ids, dtype=object))
    wave = table([[0.0, 2, 0], [1, 0, 10], [0, 0, 0]], columns=ids)
    files = {
        "friendship": {f"friendship.{k}": wave for k in (1, 2, 3)},
        "demographic": {name: table({name: [1.0, 2, 1]}) for name in ("sex.F", "age")},
        "substances": {
            name: table({"t1": 1.0, "t2": 2.0, "t3": 3.0}) for name in ("tobacco", "alcohol", "cannabis")
        },
        "selections": {"selection129": table({"selected": [True, True, False]})},
    }
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("../outside.txt", "")
        for part, objects in files.items():
            rdata.write_rda(tmp_path / "part.rda", objects)
            archive.write(tmp_path / "part.rda", f"Glasgow_data/Glasgow-{part}.RData")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_glasgow_is_downloaded_once(site, tmp_path):
    panel = tw.datasets.glasgow(url=f"{site}/data.zip")
    assert panel.matrix(wave=3).to_numpy().tolist() == [[0, 1], [1, 0]]
    assert len([path for path in (tmp_path / "cache").rglob("*") if path.is_file()]) == 4
    (tmp_path / "data.zip").unlink()
    assert tw.datasets.glasgow(url=f"{site}/data.zip", pupils=160).actors == ("s1", "s2", "s3")


@pytest.mark.parametrize("name", ["absent.zip", "part.rda"])
def test_a_failed_download_says_what_to_do_and_leaves_nothing(site, tmp_path, name):
    with pytest.raises(tw.DataError, match="folder="):
        tw.datasets.glasgow(url=f"{site}/{name}")
    assert not list((tmp_path / "cache" / "glasgow").iterdir())


def test_a_folder_without_the_files(tmp_path):
    with pytest.raises(tw.DataError, match=r"lacks Glasgow-friendship\.RData"):
        tw.datasets.glasgow(tmp_path)


def test_the_school_has_a_true_value_for_each_parameter():
    model = tw.SAOM(tw.datasets.school(), tw.datasets.SCHOOL_FORMULA)
    assert list(model.statistics().index) == list(tw.datasets.SCHOOL_PARAMS)


def test_a_school_with_many_waves_stays_sparse():
    friends = tw.datasets.simulated_school(50, 12, seed=1).data.networks["friends"]
    assert all(1 < friends.ties(wave).nnz / 50 < 10 for wave in range(12))
