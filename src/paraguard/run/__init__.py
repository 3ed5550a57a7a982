"""One way through: cases, defense, target, judge, records."""
