"""Find, relabel and release the wrong labels in implicature benchmarks.

The names in `__init__.pyi` are the whole public interface. Each is imported when first used, so
that the command line starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
