from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Table: TypeAlias = NDArray[np.float64 | np.float32 | np.uint8]

__version__: str

@final
class Job:
    def __new__(
        cls, threads: int | None, simd: str | None, progress: Callable[[float], None] | None
    ) -> Job: ...

def simd_levels() -> list[str]: ...
def summarize_columns(table: _Table) -> list[NDArray[np.float64]]: ...
def ward(
    job: Job,
    table: _Table,
    weights: NDArray[np.float64] | None,
    column_factors: Sequence[float] | None,
    seed: int,
) -> dict[str, Any]: ...
