"""Runs side by side: pooled, ranked and tested against each other."""
