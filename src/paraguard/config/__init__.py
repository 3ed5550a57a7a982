"""From a command line to live objects."""
