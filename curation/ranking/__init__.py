"""The review queue: every item, most suspect first."""
