"""The reports and figures of trends. `outline` puts the sections in order."""
