"""Files on disk: one JSON file for each record, written by atomic rename."""
