"""Foldwise: how good is this model, really?"""

from foldwise.kernel_cache import choose_kernel_cache

# Numba reads its settings when it is first imported.
choose_kernel_cache()
