"""What response headers say."""
