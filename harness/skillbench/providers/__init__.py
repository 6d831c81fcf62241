"""Talks to models. The SDKs are imported only when a call is about to be made."""
