"""The backends on Nengo and NengoDL, and the fixes that the stock simulators need."""
