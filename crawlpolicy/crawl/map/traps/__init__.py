"""The traps that show in how a site behaves, and not in one URL."""
