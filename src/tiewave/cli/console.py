"""Results go to stdout and all else to stderr; a user's mistake becomes a message and an exit code."""

import json
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TextIO

from tiewave.errors import ConvergenceError, TiewaveError

BAD_INPUT, NO_CONVERGENCE, INTERRUPTED = 2, 3, 130


@dataclass
class Part:
    """One step's result. `data` is merged into the JSON; `error` sets the exit code; the run goes on."""

    text: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    error: TiewaveError | None = None


def _write(text: str, stream: TextIO) -> None:
    # Names from the user's files must not be able to drive the terminal, nor to break a narrow encoding.
    printable = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)
    encoding = stream.encoding or "utf-8"
    try:
        print(printable.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:  # the reader has seen enough, as head does; the files are still to be written
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def tell(text: str) -> None:
    """On stderr, with Python's True and False as a study file spells them."""
    _write(re.sub(r"(?<=\w=)(True|False)\b", lambda word: word[0].lower(), text), sys.stderr)


def fail(message: str, kind: str, code: int, *, as_json: bool, data: dict[str, Any] | None = None) -> int:
    tell(f"error: {message}")
    if as_json:
        _write(
            json.dumps({**(data or {}), "error": {"type": kind, "message": message}}, indent=2), sys.stdout
        )
    return code


def _code(error: Exception) -> int:
    return NO_CONVERGENCE if isinstance(error, ConvergenceError) else BAD_INPUT


def run(job: Callable[[], Iterable[Part]], *, as_json: bool) -> int:
    """Print each part as it comes, or all of them as one JSON object."""
    data: dict[str, Any] = {"warnings": []}
    code = 0

    def warn(message: Any, *_: Any, **__: Any) -> None:
        if str(message) not in data["warnings"]:
            data["warnings"].append(str(message))
            tell(f"warning: {message}")

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = warn
            for part in job():
                for key, value in part.data.items():
                    data[key] = data[key] | value if key in data else value
                if part.text and not as_json:
                    _write(part.text, sys.stdout)
                if part.error:
                    tell(f"error: {part.error}")
                    code = min(code or NO_CONVERGENCE, _code(part.error))
    except (TiewaveError, OSError, UnicodeEncodeError) as error:  # a file name that the locale lacks
        return fail(str(error), type(error).__name__, _code(error), as_json=as_json, data=data)
    except KeyboardInterrupt:
        return fail("Interrupted.", "Interrupted", INTERRUPTED, as_json=as_json, data=data)
    if as_json:
        _write(json.dumps(data, indent=2), sys.stdout)
    return code
