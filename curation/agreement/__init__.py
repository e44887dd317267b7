"""Agreement among annotators, on a workspace or on any table of votes."""
