# Save as .github/workflows/compliance.yml, and set the variable DRAWBRIDGE_REPOSITORY to the owner/name of your copy of Drawbridge.
name: Compliance

on:
  push:
  pull_request:
  workflow_dispatch:
    inputs:
      createTickets:
        description: File the tickets of an approved plan
        type: boolean
        default: false
      approvedPlanId:
        description: The plan's id, from the log of an earlier run
        type: string

permissions:
  contents: read
  issues: write

# Two filings at once could each miss the other's tickets.
concurrency: compliance-${{ github.event_name == 'workflow_dispatch' && 'tickets' || github.run_id }}

jobs:
  scan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {path: repo, persist-credentials: false}
      - uses: actions/checkout@v4
        with: {path: drawbridge, repository: "${{ vars.DRAWBRIDGE_REPOSITORY }}", persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version-file: drawbridge/go.mod, cache-dependency-path: drawbridge/go.sum}
      - name: Install Drawbridge and the scanners
        working-directory: drawbridge
        run: |
          go install -tags gore2regex ./cmd/drawbridge ./cmd/compliance-bridge ./cmd/drawbridge-finder
          pipx install 'checkov==3.*'
      - name: Scan, and show the ticket plan
        if: ${{ github.event_name != 'workflow_dispatch' || !inputs.createTickets }}
        run: drawbridge compliance ci --repo-path repo --fail-on high --create-tickets --dry-run
      - name: Scan, and file the approved plan
        if: ${{ github.event_name == 'workflow_dispatch' && inputs.createTickets }}
        env:
          GH_TOKEN: ${{ github.token }}
          PLAN_ID: ${{ inputs.approvedPlanId }}
        run: drawbridge compliance ci --repo-path repo --create-tickets --approved-plan-id "$PLAN_ID"
      - name: Keep the audit packet
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: audit-packet
          include-hidden-files: true
          path: |
            repo/.compliance/exports/*/audit_packet.zip
            repo/.compliance/ci/summary.json
