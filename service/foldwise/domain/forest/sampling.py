"""Draw each tree's rows and each node's features.

Random numbers come from SplitMix64 (Steele, Lea and Flood, 2014), which can give the i-th number of a seed
directly. A tree's seed follows from its number, and a node's seed from its parent's. A node thus makes the
same draws whichever thread grows it, and whichever other nodes and trees are grown.
"""

from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.forest.training import RankedSamples
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.structure import Records

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)
# A node's first two numbers are the seeds of its children.
_N_CHILDREN = 2


@inlined
def random_bits(seed: Any, index: int) -> Any:
    bits = np.uint64(seed) + np.uint64(index + 1) * _INCREMENT
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return bits ^ (bits >> np.uint64(31))


@inlined
def _random_fraction(seed: Any, index: int) -> float:
    """Return a uniform number that is at least 0 and below 1."""
    return float(np.int64(random_bits(seed, index) >> np.uint64(11)) * 2.0**-53)


@inlined
def draw_samples(ranked: RankedSamples, n_draws: int, seed: Any, counts: Codes, samples: Records) -> int:
    """Write the distinct samples of a bootstrap with their counts as weights, and return their number.

    As in scikit-learn, a row is drawn in proportion to its weight. The search for the row starts from a
    guide table (Chen and Asau, 1974). Without draws, every row keeps its own weight.
    """
    for i in range(len(counts)):
        counts[i] = 0
    for draw in range(n_draws):
        fraction = _random_fraction(seed, draw)
        drawn = np.uint32(fraction * len(counts))
        if len(ranked.guide_table):
            drawn = np.uint32(ranked.guide_table[drawn])
            while ranked.cumulative_shares[drawn] <= fraction:
                drawn = np.uint32(drawn + 1)
        counts[drawn] += 1
    n_samples = 0
    for i in range(len(counts)):
        sample = samples[np.uint32(n_samples)]
        sample.y = ranked.y[i]
        sample.weight = counts[i] if n_draws else ranked.weights[i]
        sample.index = i
        n_samples += sample.weight > 0
    return n_samples


@inlined
def balance_classes(samples: Records, class_weights: Floats) -> None:
    """Give every class the same total weight. `class_weights` is scratch space."""
    for k in range(len(class_weights)):
        class_weights[k] = 0.0
    for sample in samples:
        class_weights[int(sample.y)] += sample.weight
    for sample in samples:
        sample.weight /= class_weights[int(sample.y)]


@inlined
def draw_feature(seed: Any, n_drawn: int, order: Codes, swaps: Codes) -> int:
    """Draw one more feature without replacement, as one step of a Fisher-Yates shuffle of `order`."""
    n_left = len(order) - n_drawn
    chosen = np.uint32(n_drawn + int(_random_fraction(seed, _N_CHILDREN + n_drawn) * n_left))
    feature = order[chosen]
    order[chosen] = order[np.uint32(n_drawn)]
    swaps[np.uint32(n_drawn)] = chosen
    return int(np.int64(feature))


@inlined
def restore_features(n_drawn: int, order: Codes, swaps: Codes) -> None:
    """Undo the draws, so that the next node's draws do not depend on this one's."""
    for i in range(n_drawn):
        order[np.uint32(swaps[i])] = swaps[i]
