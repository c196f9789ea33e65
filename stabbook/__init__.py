"""Measure when and why a learning algorithm changes its mind, and make it change less."""

import copyreg
import importlib
import sys

import lazy_loader

# The public names are in __init__.pyi. Each is loaded when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# lazy_loader gives the package a class of its own, which cloudpickle does not take for a module.
# Without this, a function that mentions `stabbook` could not be sent to joblib's workers.
copyreg.pickle(
    type(sys.modules[__name__]), lambda module: (importlib.import_module, (module.__name__,))
)
