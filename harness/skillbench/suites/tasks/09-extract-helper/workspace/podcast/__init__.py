"""Publishing for the show."""
