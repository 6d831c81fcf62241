"""Graders answer one question about one answer. None of them is told the arm or the model."""
