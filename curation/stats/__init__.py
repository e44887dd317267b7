"""Statistics on arrays. Nothing here does I/O or knows about implicature."""
