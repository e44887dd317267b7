"""Evaluators. They read a release and nothing else of a workspace."""
