"""The round trip through Label Studio."""
