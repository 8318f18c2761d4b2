version: "2"

run:
  timeout: 10m

linters:
  enable:
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - godot
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    lll:
      line-length: 120
      tab-width: 4
    depguard:
      rules:
        policy-is-the-bottom:
          files: ["**/policy/**"]
          deny:
            - pkg: github.com/drawbridge-mcp/drawbridge/pkg
              desc: imports point from cmd to pkg to policy
        internal-knows-no-product:
          files: ["**/internal/**"]
          deny:
            - pkg: github.com/drawbridge-mcp/drawbridge/pkg
              desc: internal holds plumbing, which every layer may use
            - pkg: github.com/drawbridge-mcp/drawbridge/policy
              desc: internal holds plumbing, which every layer may use
        bridges-stand-alone:
          files: ["$all"]
          deny:
            - pkg: github.com/drawbridge-mcp/drawbridge/cmd
              desc: what two commands need is a package under pkg
        domains-know-no-protocol:
          files: ["$all", "!**/pkg/bridge/**", "!**/pkg/gateway/**"]
          deny:
            - pkg: github.com/mark3labs/mcp-go
              desc: only pkg/bridge and pkg/gateway speak MCP
        domains-know-no-runtime:
          files:
            - "**/pkg/**"
            - "!**/pkg/{bridge,gateway,console}/**"
            - "!**/pkg/setup/{install,fencecheck,programs}/**"
          deny:
            - pkg: github.com/drawbridge-mcp/drawbridge/pkg/bridge
              desc: a domain takes Go values, and its command makes tools of it
        the-persons-side-is-only-a-client:
          files: ["**/pkg/setup/{install,fencecheck,programs}/**", "**/pkg/console/**"]
          list-mode: lax
          allow:
            - github.com/drawbridge-mcp/drawbridge/pkg/bridge/client
          deny:
            - pkg: github.com/drawbridge-mcp/drawbridge/pkg/bridge
              desc: the installer and the console start bridges, and need only the client for that
        engines-stay-in-their-helpers:
          files:
            - "$all"
            - "!$test"
            - "!**/cmd/drawbridge-reader/**"
            - "!**/pkg/files/document/**"
            - "!**/cmd/drawbridge-runner/**"
            - "!**/cmd/drawbridge-finder/**"
            - "!**/cmd/drawbridge-exporter/**"
          deny:
            - pkg: github.com/drawbridge-mcp/drawbridge/pkg/export/otlp
              desc: its libraries would slow a bridge's start
            - pkg: github.com/drawbridge-mcp/drawbridge/pkg/files/document
              desc: its libraries would slow a bridge's start, and must run in a fence
            - pkg: github.com/drawbridge-mcp/drawbridge/pkg/skills/runner
              desc: its libraries would slow a bridge's start, and must run in a fence
            - pkg: github.com/drawbridge-mcp/drawbridge/pkg/compliance/lockfiles
              desc: its libraries would slow a bridge's start, and must run in a fence
            - pkg: github.com/drawbridge-mcp/drawbridge/pkg/compliance/secrets
              desc: its libraries would slow a bridge's start, and must run in a fence
        the-relay-links-no-other-domain:
          files: ["**/pkg/relay/**", "**/cmd/relay-bridge/**"]
          deny:
            - pkg: github.com/drawbridge-mcp/drawbridge/pkg/app$
              desc: it needs only the part that loads one page
            - pkg: github.com/drawbridge-mcp/drawbridge/pkg/search$
              desc: it needs only pkg/search/repomap
            - pkg: github.com/drawbridge-mcp/drawbridge/pkg/search/symbols
              desc: it needs only pkg/search/repomap
    nolintlint:
      allow-unused: true # a line may need it on one system only
      require-explanation: true
      require-specific: true
    thelper:
      tb:
        name: false
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports, golines]
  settings:
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false
      chain-split-dots: false
    goimports:
      local-prefixes: [github.com/drawbridge-mcp/drawbridge]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
