"""Records in, estimates and verdicts out. Calls no model."""
