"""What the benchmarks share: a stopwatch, the public data, the peers, and one row format."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
SHARED = Path(os.environ.get("TIEWAVE_SHARED", HERE.parents[1] / "shared"))
RSCRIPT = os.environ.get("TIEWAVE_RSCRIPT")  # an Rscript that has RSiena; unset: no R peer is timed
PEER_PYTHON = os.environ.get("TIEWAVE_PEER_PYTHON")  # a Python that has ergmx; unset: it is not timed

sys.path.insert(0, str(HERE.parent / "tests" / "reference"))


@dataclass
class Row:
    job: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    remark: str = ""

    def __str__(self) -> str:
        beside = f"{self.peer} {self.peer_seconds:.3g}" if self.peer_seconds else ""
        ratio = f"{self.peer_seconds / self.seconds:.3g}x" if self.peer_seconds else ""
        return f"| {self.job} | {self.seconds:.3g} | {beside} | {ratio} | {self.remark} |"


def panel(name: str):
    """A reference data set, public or simulated."""
    import check

    return check.load_panel(name, SHARED / "reference")


def cpu_seconds(job: Callable):
    """The job's result and its CPU time, over all threads."""
    start = time.process_time()
    result = job()
    return result, time.process_time() - start


def wall_seconds(job: Callable):
    start = time.perf_counter()
    result = job()
    return result, time.perf_counter() - start


def ask_peer(program: str, script: str, request: dict) -> dict:
    """Run a script of this folder, which reads a request as JSON and prints its answer as JSON, last."""
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
    done = subprocess.run(
        [program, str(HERE / script)],
        input=json.dumps(request),
        capture_output=True,
        text=True,
        env=os.environ | one_thread,
    )
    if done.returncode:
        raise RuntimeError(f"{script} failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])
