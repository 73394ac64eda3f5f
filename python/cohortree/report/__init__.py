"""Reports: one HTML file, with a CSV for each table and an SVG for each figure.

A report is sections of `blocks`, held by a `document.Report`. Figures are drawn on a
`canvas.Canvas`. Each kind of analysis has a package of its own here that writes its sections.
"""
