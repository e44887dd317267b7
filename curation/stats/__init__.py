"""Arrays in, numbers out. No I/O, and no knowledge of implicature."""
