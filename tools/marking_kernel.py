"""Run a student's code in a kernel of its own, which may hang or crash.

The kernel is given the arguments of each case, and never the answers or the course key.
"""

import ast
import json
import os
import pickle
import re
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty
from subprocess import DEVNULL
from typing import Any

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager

START_SECONDS = 120
# An endless loop may print or allocate as it goes, and exit() would end the kernel.
PREAMBLE = """
import contextlib, os, sys
sys.stdout = sys.stderr = open(os.devnull, "w")
exit = quit = sys.exit
with contextlib.suppress(ImportError, OSError, ValueError):
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
"""
# These go through __import__, since the student's variables may hide any name.
ARGUMENTS = "__import__('pickle').loads({!r})"
AS_JSON = "__import__('json').dumps({}, default=lambda value: {})"
AS_LIST = "value.__array__().tolist() if hasattr(value, '__array__') else repr(value)"


class Failed(Exception):
    """The code raised an error, hung or crashed. The message is for its author."""


class Kernel:
    """After a hang or a crash, a new kernel repeats the code that had run to its end."""

    def __init__(self, folder: Path, setup: str, seconds: float) -> None:
        self.folder, self.setup, self.seconds = folder, setup, seconds
        self.manager: KernelManager | None = None
        self.history: list[str] = []

    def run(self, code: str) -> None:
        reply = self._execute(code)
        self.history.append(code)
        _raise_error(reply)

    def value(self, expression: str) -> Any:
        """Return the value as plain numbers and lists."""
        reply = self._execute("", value=AS_JSON.format(expression, AS_LIST))
        result = reply["user_expressions"]["value"]
        _raise_error(result)
        return json.loads(ast.literal_eval(result["data"]["text/plain"]))

    def call(self, function: str, arguments: tuple[Any, ...]) -> Any:
        return self.value(f"{function}(*{ARGUMENTS.format(pickle.dumps(arguments))})")

    def close(self) -> None:
        if self.manager:
            self.client.stop_channels()
            self.manager.shutdown_kernel(now=True)
            self.manager = None

    def _execute(self, code: str, **expressions: str) -> dict[str, Any]:
        if not self.manager:
            self._start()
        return self._request(code, self.seconds, expressions)

    def _start(self) -> None:
        """Start this environment's Python, and no other that the user may have installed."""
        self.manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        settings = {"OMP_NUM_THREADS": "1", "MPLBACKEND": "agg", "IPYTHONDIR": str(self.folder)}
        self.manager.start_kernel(
            cwd=self.folder, env=os.environ | settings, stdout=DEVNULL, stderr=DEVNULL
        )
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(START_SECONDS)
        reply = self._request(PREAMBLE + self.setup, START_SECONDS, {})
        if reply["status"] != "ok":
            raise RuntimeError(f"The kernel could not be set up: {reply['evalue']}")
        for code in self.history:
            self._request(code, self.seconds, {})

    def _request(self, code: str, seconds: float, wanted: dict[str, str]) -> dict[str, Any]:
        sent = self.client.execute(
            code, silent=True, user_expressions=wanted, allow_stdin=False, stop_on_error=False
        )
        deadline = time.monotonic() + seconds
        while (is_alive := self.manager.is_alive()) and time.monotonic() < deadline:
            with suppress(Empty):
                reply = self.client.get_shell_msg(timeout=0.1)
                if reply["parent_header"].get("msg_id") == sent:
                    return reply["content"]
        # An interrupt would not do: a loop with a bare ``except`` survives it.
        self.close()
        if is_alive:
            raise Failed(f"It did not finish in {seconds:g} seconds.")
        raise Failed("It crashed Python, or ran out of memory.")


def _raise_error(reply: dict[str, Any]) -> None:
    if reply["status"] == "ok":
        return
    if reply["ename"] == "NotImplementedError":
        raise Failed("It was not attempted, or its cell has an error.")
    message = re.sub(r"\(\d+\.py, line", "(line", reply["evalue"])  # IPython's name for a cell
    raise Failed(f"It raised {reply['ename']}: {message[:200]}")
