"""Pictures and data sets, from files to arrays."""
