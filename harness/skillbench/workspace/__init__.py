"""The folder that an agent works in, and the record of what it left there."""
