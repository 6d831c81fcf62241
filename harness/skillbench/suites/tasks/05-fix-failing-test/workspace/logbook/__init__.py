"""Distances and speeds from a ship's log."""
