"""Scoring and probing models. Evaluators read a release, and nothing else of a workspace."""
