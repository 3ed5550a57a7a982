"""Runs in one file for a paper's readers, and making them again from it. `records` reads such a file."""
