"""Each preset turns a question into an Experiment."""
