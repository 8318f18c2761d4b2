# ~/.drawbridge/config.yaml. docs/settings.md describes every key.
version: 1
allowedPaths:
  - ~/projects
readOnly: false
readOnlyPaths:
  - ~/Documents
deniedPaths:
  - "**/.env"
  - "*.pem"
bridges:
  filesystem:
    maxFileSize: 16MB
