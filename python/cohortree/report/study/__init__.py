"""The report of a risk-factor study. `outline` puts its sections in order."""
