"""Contrast sets, and the cues that give labels away."""
