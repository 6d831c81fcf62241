"""Emails to borrowers."""
