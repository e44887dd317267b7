"""The kinds of evidence. Each is one module and one line in `registry.py`."""
