"""Run as a script: keeps a command running for as long as its own input stays open.

The system closes that pipe however the parent ends, so not even `kill -9` leaves a database behind.
"""

import os
import subprocess
import sys
import threading


def main() -> None:
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    threading.Thread(target=lambda: os._exit(child.wait())).start()
    sys.stdin.buffer.read()
    child.terminate()


if __name__ == "__main__":
    main()
