"""cardiostat: from a cohort file to publication tables, in R's idiom and with R's numbers.

The public names are listed in ``__init__.pyi``. Each is imported when it is first used.
"""

import copyreg
import importlib
import sys
import types

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# lazy_loader gives this module a class of its own, so joblib could not send a user's function that names ``cs``.
if (_class := type(sys.modules[__name__])) is not types.ModuleType:
    copyreg.pickle(_class, lambda module: (importlib.import_module, (module.__name__,)))
