"""One color for each cluster, the same in every figure."""

import colorsys

from matplotlib.colors import to_hex

from cohortree.report.colors import CATEGORIES, NEUTRAL, QUIET

# Yellow is too faint for a line, and black too like the uncut branches.
_FIRST = [color for color in CATEGORIES if color not in ("#f0e442", "#000000")]
_GOLDEN_TURN = 0.381966


def cluster_color(number: int) -> str:
    """The residual group, 0, is pale gray, and what is in no one cluster, below 0, dark gray."""
    if number <= 0:
        return NEUTRAL if number == 0 else QUIET
    if number <= len(_FIRST):
        return _FIRST[number - 1]
    return to_hex(colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, 0.32 + 0.1 * (number % 3), 0.6))
