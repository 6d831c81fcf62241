"""What a run costs besides its calls, beside promptfoo and Inspect AI. docs/performance.md gives the method."""
