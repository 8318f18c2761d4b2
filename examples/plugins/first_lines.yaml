# A command as a tool.
name: first_lines
description: Show the start of a file.
arguments:
  file: path
  count: {type: integer, default: 10, description: How many lines}
command: head -n {{count}} {{file}}
readOnly: true
