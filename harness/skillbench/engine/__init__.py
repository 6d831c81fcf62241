"""Runs an experiment: schedules its calls, retries them, and stores what comes back."""
