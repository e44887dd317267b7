"""Annotation rounds and adjudication: how people's votes and decisions reach the record."""
