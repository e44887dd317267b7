"""People's work: votes and decisions on their way into the human record."""
