"""Daily summaries of the weather station's log."""
