"""Data and pure functions. Nothing here reads a file or calls a model."""
