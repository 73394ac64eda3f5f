from collections.abc import Callable
from typing import final

__version__: str

@final
class Job:
    def __new__(
        cls, threads: int | None, simd: str | None, progress: Callable[[float], None] | None
    ) -> Job: ...

def simd_levels() -> list[str]: ...
