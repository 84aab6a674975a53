"""Translates between graphs and other forms of a network: plain data, linear pieces, and NIR."""
