# Tries mqrescue against a real MSMQ service and a real WCF service. This workflow has not been run yet.
name: Windows acceptance

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  acceptance:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2022, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: powershell
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Build
        run: go build -o mqrescue.exe ./cmd/mqrescue
      - name: Move a WCF client's backlog to a WCF service
        run: .\scripts\acceptance\Test-Acceptance.ps1 -Exe .\mqrescue.exe -Folder results
      - name: Run the self-test
        if: ${{ !cancelled() }}
        run: .\mqrescue.exe selftest --outgoing --storage --format markdown --report-file results\selftest.md
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.os }}
          path: results
