"""Run one job, in the fork server if there is one: `python -IS client.py SCRIPT JOB LOG THREADS`.

It imports nothing of difpipe's, so it starts in a few milliseconds.
"""

import os
import socket
import sys

SERVER = "DIFPIPE_SERVER"  # The environment variable that holds its address.
KILLED = (
    "A job was killed, perhaps for lack of memory. Run fewer at once (--cores 1), or use a larger machine."
)


def main(*arguments: str) -> str | None:
    if not (address := os.environ.get(SERVER)):
        standalone = __file__.removesuffix("client.py") + "standalone.py"
        os.execv(sys.executable, [sys.executable, "-P", standalone, *arguments])
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.sendall(b"\0".join(map(os.fsencode, [os.getcwd(), *arguments])))  # noqa: PTH109
        connection.shutdown(socket.SHUT_WR)
        reply = connection.makefile(encoding="utf-8").read()
    if not reply:
        return KILLED
    return reply.strip() or None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
