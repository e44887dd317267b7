"""Checks point at suspect items. They never change a label."""
