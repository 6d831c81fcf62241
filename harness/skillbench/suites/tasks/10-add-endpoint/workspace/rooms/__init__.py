"""The meeting-room service."""
