"""Checking a judge against labels, and judging stored replies again."""
