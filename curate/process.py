"""Settings for the processes that are curate's own: the command, and its workers.

A program that imports curate is left as it is.
"""

import gc
import warnings


def take_over() -> None:
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    # They warn of oddities in users' files, which we either cope with or report ourselves.
    warnings.filterwarnings("ignore", module="PIL|trimesh")
