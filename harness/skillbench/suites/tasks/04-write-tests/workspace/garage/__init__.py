"""The car park's pay stations."""
