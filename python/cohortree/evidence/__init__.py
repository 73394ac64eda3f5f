"""How far to believe a clustering: two nulls, stability, and estimates under a survey design."""

from cohortree.evidence.assessment import Assessment, assess

__all__ = ["Assessment", "assess"]
