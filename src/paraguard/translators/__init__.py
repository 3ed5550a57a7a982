"""Translation backends."""
