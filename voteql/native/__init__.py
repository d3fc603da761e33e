"""What the compiled code shares: the decorators that compile it, and machine operations."""
