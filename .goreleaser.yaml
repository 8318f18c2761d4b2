# release/build runs this, and then makes the bundles.
version: 2
project_name: drawbridge

builds:
  - &program
    id: drawbridge
    binary: drawbridge
    main: ./cmd/drawbridge
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    tags: [gore2regex]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/drawbridge-mcp/drawbridge/internal/version.Version={{.Version}}"]
    mod_timestamp: "{{.CommitTimestamp}}"
  - {<<: *program, id: app-bridge, binary: app-bridge, main: ./cmd/app-bridge}
  - {<<: *program, id: compliance-bridge, binary: compliance-bridge, main: ./cmd/compliance-bridge}
  - {<<: *program, id: drawbridge-finder, binary: drawbridge-finder, main: ./cmd/drawbridge-finder}
  - {<<: *program, id: drawbridge-plugins, binary: drawbridge-plugins, main: ./cmd/drawbridge-plugins}
  - {<<: *program, id: drawbridge-reader, binary: drawbridge-reader, main: ./cmd/drawbridge-reader}
  - {<<: *program, id: drawbridge-runner, binary: drawbridge-runner, main: ./cmd/drawbridge-runner}
  - {<<: *program, id: filesystem-bridge, binary: filesystem-bridge, main: ./cmd/filesystem-bridge}
  - {<<: *program, id: memory-bridge, binary: memory-bridge, main: ./cmd/memory-bridge}
  - {<<: *program, id: relay-bridge, binary: relay-bridge, main: ./cmd/relay-bridge}
  - {<<: *program, id: search-bridge, binary: search-bridge, main: ./cmd/search-bridge}
  - {<<: *program, id: shell-bridge, binary: shell-bridge, main: ./cmd/shell-bridge}
  - {<<: *program, id: skills-bridge, binary: skills-bridge, main: ./cmd/skills-bridge}
  - {<<: *program, id: task-bridge, binary: task-bridge, main: ./cmd/task-bridge}

# Only the bundles hold these.
universal_binaries:
  - {id: app-bridge-universal, ids: [app-bridge], name_template: app-bridge}
  - {id: compliance-bridge-universal, ids: [compliance-bridge], name_template: compliance-bridge}
  - {id: drawbridge-universal, ids: [drawbridge], name_template: drawbridge}
  - {id: drawbridge-finder-universal, ids: [drawbridge-finder], name_template: drawbridge-finder}
  - {id: drawbridge-plugins-universal, ids: [drawbridge-plugins], name_template: drawbridge-plugins}
  - {id: drawbridge-reader-universal, ids: [drawbridge-reader], name_template: drawbridge-reader}
  - {id: drawbridge-runner-universal, ids: [drawbridge-runner], name_template: drawbridge-runner}
  - {id: filesystem-bridge-universal, ids: [filesystem-bridge], name_template: filesystem-bridge}
  - {id: memory-bridge-universal, ids: [memory-bridge], name_template: memory-bridge}
  - {id: relay-bridge-universal, ids: [relay-bridge], name_template: relay-bridge}
  - {id: search-bridge-universal, ids: [search-bridge], name_template: search-bridge}
  - {id: shell-bridge-universal, ids: [shell-bridge], name_template: shell-bridge}
  - {id: skills-bridge-universal, ids: [skills-bridge], name_template: skills-bridge}
  - {id: task-bridge-universal, ids: [task-bridge], name_template: task-bridge}

archives:
  - ids:
      - app-bridge
      - compliance-bridge
      - drawbridge
      - drawbridge-finder
      - drawbridge-plugins
      - drawbridge-reader
      - drawbridge-runner
      - filesystem-bridge
      - memory-bridge
      - relay-bridge
      - search-bridge
      - shell-bridge
      - skills-bridge
      - task-bridge
    name_template: "drawbridge_{{.Version}}_{{.Os}}_{{.Arch}}"
    wrap_in_directory: true
    format_overrides: [{goos: windows, formats: [zip]}]
    files: [README.md, CHANGELOG.md, LICENSE, docs, examples]

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{incpatch .Version}}-dev.{{.ShortCommit}}"

changelog:
  disable: true

release:
  disable: true
