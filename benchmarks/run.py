"""Every benchmark, as Markdown tables: `python benchmarks/run.py [section ...]`. Keep the machine quiet.

TIEWAVE_SHARED names the folder of public data; TIEWAVE_RSCRIPT and TIEWAVE_PEER_PYTHON name the peers.
"""

import sys
from importlib import import_module

SECTIONS = {
    "saom": "saom_fits.rows",
    "workers": "saom_fits.parallel_rows",
    "likelihood": "likelihood_fits.rows",
    "school-likelihood": "likelihood_fits.school_rows",
    "ergm": "ergm_fits.rows",
    "checking": "checking.rows",
    "start-up": "start_up.rows",
    "reading": "reading.rows",
    "effects": "effect_costs.rows",
    "steps": "scale.step_rows",
    "groups": "scale.group_rows",
    "large": "scale.large_rows",
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"No section {', '.join(unknown)}. There are: {', '.join(SECTIONS)}.")
    for section in sys.argv[1:] or SECTIONS:
        module, function = SECTIONS[section].split(".")
        print(
            f"\n## {section}\n\n| Job | Seconds | Beside | Ratio | Remark |\n|---|--:|--:|--:|---|",
            flush=True,
        )
        for row in getattr(import_module(module), function)():
            print(row, flush=True)
