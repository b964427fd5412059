"""Runs curate, and kills it with SIGKILL just before its Nth change under a folder.

python killed.py FOLDER N WORDS...   With N = 0 it runs to the end, and prints how many changes it made.
"""

import atexit
import os
import signal
import sys

from curate.cli import main

folder, last = sys.argv.pop(1), int(sys.argv.pop(1))
count = 0


def watch(event, details):
    global count
    writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")) and str(
        details[0]
    ).startswith(folder):
        count += 1
        if count == last:
            os.kill(os.getpid(), signal.SIGKILL)


sys.addaudithook(watch)
atexit.register(lambda: print(count))
main()
