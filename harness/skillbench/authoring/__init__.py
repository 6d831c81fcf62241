"""Helps authors write and improve evals and skills. Nothing here gates."""
