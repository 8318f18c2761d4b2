"""A server on the official Python SDK. Its argument names a fault to have."""

import importlib
import os
import sys

from mcp.server.fastmcp import FastMCP

fault = sys.argv[-1]
if fault == "noise":
    print("Loading...", end="", flush=True)
if fault == "import":
    importlib.import_module("not_installed")
if fault == "variable":
    os.environ["SERVICE_URL"]

server = FastMCP("test", port=int(os.environ.get("PORT", "0")))


@server.tool()
def add(a: int, b: int | None = None) -> int:
    """Add two numbers."""
    return a + (b or 0)


server.run("streamable-http" if fault == "http" else "stdio")
