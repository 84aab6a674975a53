"""Batched inference on an NVIDIA GPU, with numba-cuda."""
