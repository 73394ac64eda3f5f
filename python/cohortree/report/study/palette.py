"""The colour of each exposure level, the same in every figure."""

from cohortree.report.colors import CATEGORIES, NEUTRAL
from cohortree.risk import Levels


def level_colors(levels: Levels) -> dict[str, str]:
    """The focus first and in the strongest colour, and the reference last and in grey."""
    others = [name for name in levels.names if name not in (levels.focus, levels.reference)]
    colors = dict(zip([levels.focus, *others], CATEGORIES, strict=False))
    return colors | {levels.reference: NEUTRAL}
