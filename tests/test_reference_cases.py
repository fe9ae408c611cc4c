"""The peers' answers on simulated data (see reference/README.md), through the public interface."""

import check
import pytest


@pytest.mark.parametrize("case", check.load_cases(), ids=lambda case: case["id"])
def test_case(case):
    """Each check raises `Mismatch` where an answer is outside the case's tolerance."""
    check.CHECKS[case["kind"]](check.build_model(case), case)
