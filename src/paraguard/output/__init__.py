"""The views of stored runs: the terminal, tables and W&B."""
