"""Probabilistic reduced K-means, its relatives, and fuzzy c-means from a density start.

The public names are listed in ``__init__.pyi``. Each is imported when it is first used, so that
the command can answer ``--help``, or Ctrl-C, before scikit-learn has loaded.
"""

from lazy_loader import attach_stub

__version__ = "0.3.0"

__getattr__, __dir__, _names = attach_stub(__name__, __file__)
# These modules are listed only for their result classes, such as prkm.summary.Summary.
__all__ = sorted(set(_names) - {"doubt", "ranking", "selection", "summary"})
