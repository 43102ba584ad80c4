"""A policy's text: files, YAML, variables and URL lists."""
