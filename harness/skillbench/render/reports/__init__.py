"""The files that a run leaves for people and for CI. The same report always gives the same bytes."""
