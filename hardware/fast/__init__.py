"""Our Numba engine: event-driven, vectorised and threaded."""
