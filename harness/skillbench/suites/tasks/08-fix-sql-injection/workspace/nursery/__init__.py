"""The web shop's database layer."""
