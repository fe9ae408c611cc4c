"""The Glasgow data of the Teenage Friends and Lifestyle Study, which belong to their authors."""

import os
import warnings
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from tiewave.errors import DataError, listing

if TYPE_CHECKING:
    from tiewave.api.panel import Panel

URL = "https://www.stats.ox.ac.uk/~snijders/siena/Glasgow_data.zip"
_FILES = {part: f"Glasgow-{part}.RData" for part in ("friendship", "demographic", "substances", "selections")}


def glasgow(folder: str | os.PathLike[str] | None = None, *, pupils: int = 129, url: str = URL) -> "Panel":
    """Friendships in one year group of a Glasgow school, at three waves (Michell and West 1996).

    `friends` counts best friends and friends alike. The attributes are `sex` (1 boy, 2 girl), `age`, and by
    wave `smoke` (1 to 3), `alcohol` (1 to 5) and `cannabis` (1 to 4).

    pupils: 129, those present at all waves; or all 160, with structural zeros while a pupil is away.
    folder: where the authors' RData files are; by default the environment variable TIEWAVE_GLASGOW. Without
        either, their archive is downloaded from `url` once, into the user's cache.
    """
    from tiewave.api.panel import Panel
    from tiewave.api.read import read_attributes, read_network
    from tiewave.data.notices import DataWarning

    if pupils not in (129, 160):
        raise DataError(f"pupils must be 129 or 160, not {pupils!r}.")
    folder = folder or os.environ.get("TIEWAVE_GLASGOW")
    home = Path(folder).expanduser() if folder else _downloaded(url)
    paths = {part: home / name for part, name in _FILES.items()}
    if lacking := [path.name for path in paths.values() if not path.is_file()]:
        raise DataError(f"{home} lacks {listing(lacking)}. They are in {URL}.")
    attributes = read_attributes(paths["demographic"], columns={"sex": "sex.F", "age": "age"})
    substances = {"smoke": "tobacco", "alcohol": "alcohol", "cannabis": "cannabis"}
    attributes |= read_attributes(paths["substances"], columns=substances)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the one self-nomination stays in the panel's notes
        panel = Panel({"friends": read_network(paths["friendship"], ties=[1, 2])}, attributes)
    return panel if pupils == 160 else panel.select(read_attributes(paths["selections"])["selection129"] == 1)


def _downloaded(url: str) -> Path:
    """The cache folder with the files that we use. Nothing else in the archive is unpacked."""
    import platformdirs
    import pooch

    from tiewave.io.files import check_size
    from tiewave.io.writing import write_atomically

    home = platformdirs.user_cache_path("tiewave") / "glasgow"
    if all((home / name).is_file() for name in _FILES.values()):
        return home
    archive = home / "download.zip"
    try:
        home.mkdir(parents=True, exist_ok=True)
        pooch.HTTPDownloader(timeout=30)(url, str(archive), None)
        with zipfile.ZipFile(archive) as packed:
            for member in packed.infolist():
                if (name := member.filename.rpartition("/")[2]) in _FILES.values():
                    check_size(member.file_size, home / name)
                    write_atomically(home / name, packed.read(member))
    except (OSError, zipfile.BadZipFile) as error:
        raise DataError(
            f"Could not get the Glasgow data from {url}: {error}. Download and unpack that archive yourself, "
            "and name its folder in folder= or in the environment variable TIEWAVE_GLASGOW."
        ) from error
    finally:
        if archive.is_file():
            archive.unlink()
    return home
