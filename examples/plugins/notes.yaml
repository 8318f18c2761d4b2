# Someone else's MCP server, behind the fence. Its tools become notes_read_graph and so on.
# Install it with `npm install -g @modelcontextprotocol/server-memory`, and make the folder.
command: mcp-server-memory
env:
  MEMORY_FILE_PATH: ~/notes/graph.jsonl
allowedPaths: [~/notes]
readOnly: false
deny: [delete_*]
