"""What the kinds of model have in common."""
