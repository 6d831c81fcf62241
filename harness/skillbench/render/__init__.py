"""Turns reports into text and files. Computes nothing and calls no model."""
