"""Subprocesses: a time limit, an output cap, a sandbox and a clean kill."""
