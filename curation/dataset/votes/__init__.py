"""Votes: reading them from tables, recording them, and counting them."""
