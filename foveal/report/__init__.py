"""Figures, and the HTML page that gathers them."""

from foveal.report import figures as figures
