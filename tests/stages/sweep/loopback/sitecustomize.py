"""On a test process's PYTHONPATH, this stops any socket from being aimed beyond 127.0.0.1."""

import os
import sys


def _refuse_other_hosts(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        address = arguments[1]
        if isinstance(address, tuple) and address[0] != "127.0.0.1":
            with open(os.environ["REFUSED_SOCKETS"], "a") as log:  # noqa: PTH123
                print(event, address, file=log)
            raise RuntimeError(f"{event} to {address} is not on 127.0.0.1")


sys.addaudithook(_refuse_other_hosts)
