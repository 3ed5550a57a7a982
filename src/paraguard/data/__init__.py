"""Reading cases: public data sets and users' files."""
