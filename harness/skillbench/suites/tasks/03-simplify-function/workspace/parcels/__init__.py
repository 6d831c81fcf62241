"""Postage for the checkout."""
