"""Invoices for the print shop."""
