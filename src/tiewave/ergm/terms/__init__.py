"""The terms, a file per family. Importing a family enters its terms in the registry."""

from tiewave.ergm.terms import degrees, dyadic, partners, subgraphs, temporal
from tiewave.ergm.terms.registry import TERMS

__all__ = ["TERMS", "degrees", "dyadic", "partners", "subgraphs", "temporal"]
