"""The unit of x, in the words of a report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    """What a step of 1 in x is: a "year", a "week" or the like, or else just a "unit"."""

    name: str = "year"

    @property
    def is_year(self) -> bool:
        return self.name == "year"

    @property
    def steps(self) -> str:
        """What to call the values of x."""
        return "times" if self.name == "unit" else f"{self.name}s"

    @property
    def apc(self) -> str:
        return "APC" if self.is_year else f"% a {self.name}"

    @property
    def aapc(self) -> str:
        return "AAPC" if self.is_year else f"Mean {self.apc}"

    def per(self, change: str) -> str:
        """As in "annual change" and "change per week"."""
        return f"annual {change}" if self.is_year else f"{change} per {self.name}"
