"""How our kernels are written and compiled with Numba."""
