"""Data to try things on: a simulated school that ships with tiewave, and the Glasgow study."""

from tiewave.datasets.glasgow import glasgow
from tiewave.datasets.school import SCHOOL_FORMULA, SCHOOL_PARAMS, school, school_params, simulated_school

__all__ = ["SCHOOL_FORMULA", "SCHOOL_PARAMS", "glasgow", "school", "school_params", "simulated_school"]
