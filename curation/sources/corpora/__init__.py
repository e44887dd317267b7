"""The built-in corpora. Each is one module and one line in `registry.py`."""
