"""Writing a file so that it is either whole or as it was before."""

import os
import secrets
from pathlib import Path

from tiewave.errors import DataError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> Path:
    target = Path(path).expanduser().resolve()
    unfinished = target.parent / f".tiewave-{secrets.token_hex(8)}.part"
    try:
        with unfinished.open("xb") as file:
            try:
                if target.is_file():
                    unfinished.chmod(target.stat().st_mode)  # a private file stays private
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
                file.close()
                unfinished.replace(target)
            finally:
                unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}.") from None
    return Path(path)
