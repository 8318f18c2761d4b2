"""Serves markitdown to the benchmark's client. Its own MCP server sets the library up anew for each call."""

import json
import sys

from markitdown import MarkItDown

converter = MarkItDown()
for line in sys.stdin:
    request = json.loads(line)
    result: dict[str, object] = {}
    if request["method"] == "tools/call":
        text = converter.convert(request["params"]["arguments"]["path"]).markdown
        result = {"content": [{"type": "text", "text": text}]}
    if "id" in request:
        print(json.dumps({"id": request["id"], "result": result}), flush=True)
