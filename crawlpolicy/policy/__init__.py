"""The policy file: its schema, and loading it with errors by line."""
