"""Where inference runs: off the event loop, on all the cores, and never in the way of Ctrl-C."""

import atexit
import ctypes
import os
import sys
import threading
from typing import NamedTuple

MOST_THREADS = 16

# Models take turns with all the cores. That also keeps CTranslate2's one random seed to one batch.
turn = threading.Lock()


class Layout(NamedTuple):
    gpu: bool
    workers: int  # batches that run at once
    threads: int  # of each; 0 leaves it to OMP_NUM_THREADS


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def layout(device: str) -> Layout:
    import ctranslate2

    gpu = device == "cuda" or (device == "auto" and ctranslate2.get_cuda_device_count() > 0)
    if gpu or "OMP_NUM_THREADS" in os.environ:
        return Layout(gpu, 1, 0)
    # Much of a step runs on one thread, so a few cores do more with two batches. Many are limited by how fast
    # memory delivers the weights, which each batch reads for itself.
    workers = 2 if cores() in (2, 4) else 1
    return Layout(False, workers, min(cores() // workers, MOST_THREADS))


def gpu_has_bfloat16() -> bool:
    import ctranslate2

    return "bfloat16" in ctranslate2.get_supported_compute_types("cuda")


@atexit.register
def _leave_unfinished_work() -> None:
    """Reading a prompt cannot be interrupted, and crashes if C's exit handlers run meanwhile."""
    if turn.locked() and sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "on_exit"):
        libc.on_exit(libc._exit, None)  # runs before them, after Python's, and keeps the exit status
