"""Nengo networks, and how they learn."""
