"""Small text tools that several parts share."""
