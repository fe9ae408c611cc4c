"""Whole processes, by the wall clock: cold, with an empty kernel cache, and then warm."""

import os
import subprocess
import sys
import tempfile

from timing import Row, wall_seconds

SETUP = "import tiewave as tw; p = tw.datasets.school(); p = p.select(p.data.actors[:50]); "
JOBS = {
    "import, and fit a 50-actor SAOM": [
        "-c",
        SETUP + "tw.SAOM(p, 'friends ~ recip + transTrip + sameX(sex)').fit(seed=1)",
    ],
    "the same by maximum likelihood": [
        "-c",
        SETUP + "tw.SAOM(p, 'friends ~ recip').fit(method='ml', seed=1)",
    ],
    "import, and fit a 50-actor ERGM": [
        "-c",
        SETUP + "tw.ERGM(p, 'friends ~ edges + mutual + gwesp(0.5, fixed=TRUE)', wave=1).fit(seed=1)",
    ],
    "`tiewave demo`, with its report": ["-m", "tiewave", "demo"],
}


def rows():
    for job, arguments in JOBS.items():
        with tempfile.TemporaryDirectory() as folder:
            options = {"cwd": folder, "env": os.environ | {"TIEWAVE_CACHE": folder}, "capture_output": True}

            def run(arguments=arguments, options=options):
                subprocess.run([sys.executable, *arguments], check=True, **options)

            cold, warm = (wall_seconds(run)[1] for _ in range(2))
        yield Row(f"new process: {job} (wall clock)", warm, remark=f"{cold:.1f} s the first time, compiling")
