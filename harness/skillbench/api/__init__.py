"""The public functions, and the only place where the layers are wired together."""
