"""How a behaviour depends on the behaviour of others."""

from tiewave.saom.effects.definition import ONE_MODE, behaviour_effect
from tiewave.saom.effects.view import View, similarity


@behaviour_effect(
    "avSim",
    "average similarity ({0})",
    "Σ_j x_ij sim_ij / x_i+",
    "Becoming like one's alters, however many they are.",
    arguments=("network",),
    kinds=ONE_MODE,
)
def average_similarity(s: View, i: int, z: float) -> float:
    total = alters = 0.0
    for j in s.x.out[i]:
        total += s.z.known[j] * similarity(s.z, z, s.z[j])
        alters += s.z.known[j]
    return total / max(alters, 1.0)


@behaviour_effect(
    "totSim",
    "total similarity ({0})",
    "Σ_j x_ij sim_ij",
    "Becoming like one's alters.",
    arguments=("network",),
    kinds=ONE_MODE,
)
def total_similarity(s: View, i: int, z: float) -> float:
    total = 0.0
    for j in s.x.out[i]:
        total += s.z.known[j] * similarity(s.z, z, s.z[j])
    return total


@behaviour_effect(
    "avAlt",
    "average alter ({0})",
    "z_i Σ_j x_ij z_j / x_i+",
    "Following the mean of one's alters.",
    arguments=("network",),
    kinds=ONE_MODE,
    constants=lambda _: [1],
)
@behaviour_effect(
    "totAlt",
    "total alter ({0})",
    "z_i Σ_j x_ij z_j",
    "Following the sum of one's alters.",
    arguments=("network",),
    kinds=ONE_MODE,
    constants=lambda _: [0],
)
def alters_behaviour(s: View, i: int, z: float) -> float:
    total = 0.0
    for j in s.x.out[i]:
        total += s.z[j]
    return z * total / max(len(s.x.out[i]) * s.constants[0], 1.0)
