"""What a changed policy would do, worked out from the latest run."""
