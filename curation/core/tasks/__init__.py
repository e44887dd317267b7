"""The kinds of item. Each task is one module and one line in `registry.py`."""
