version: "3"

# `bash .ci/tools` installs the pinned Task and golangci-lint and prints their folder.

tasks:
  default:
    silent: true
    cmd: '{{shellQuote .TASK_EXE}} --list'

  build:
    desc: Build bin/mqrescue
    env: {CGO_ENABLED: 0}
    cmd: go build -o bin/ ./cmd/mqrescue

  demo:
    desc: Run the whole rescue on the sample incident
    cmd: go run ./cmd/mqrescue demo {{.CLI_ARGS}}

  test:
    desc: Run the tests that need only Go
    cmd: go test {{.CLI_ARGS}} ./...

  test:race:
    desc: Run the same tests under the race detector, the slow ones with fewer seeds
    cmd: go test -race -short {{.CLI_ARGS}} ./...

  test:interop:
    desc: Check against .NET, Jolokia, tshark, an independent receiver and published files
    cmd: go test -tags interop -count=1 -timeout 30m {{.CLI_ARGS}} ./internal/suite/interop/...

  test:windows:
    desc: Run the Windows build's tests under Wine
    cmd: bash .ci/windows {{.CLI_ARGS}}

  test:arm64:
    desc: Run the NEON search kernels' tests under qemu-user
    env: {GOOS: linux, GOARCH: arm64, CGO_ENABLED: 0}
    cmd: go test -exec qemu-aarch64 {{.CLI_ARGS}} ./internal/search

  lint:
    desc: Run go vet and golangci-lint, for Linux and Windows
    vars:
      TOOLS: {sh: bash .ci/tools}
    env:
      # The cache holds absolute paths, and reports false faults once the checkout that filled it is gone.
      GOLANGCI_LINT_CACHE: '{{.ROOT_DIR}}/.tools/lint-cache'
    cmds:
      - go vet -tags interop ./...
      - GOARCH=arm64 go vet ./internal/search
      - for: [linux, windows]
        cmd: GOOS={{.ITEM}} {{shellQuote .TOOLS}}/golangci-lint run ./...

  fuzz:
    desc: Fuzz every target in turn (task fuzz FUZZTIME=5m ONLY=selector)
    cmd: bash .ci/fuzz {{.FUZZTIME | default "30s" | shellQuote}} {{.ONLY | default "." | shellQuote}}

  bench:
    desc: Measure against ripgrep, zstd, sed, tshark and DuckDB (task bench -- -help)
    deps: [build]
    cmd: go run ./internal/suite/bench -mqrescue bin/mqrescue{{exeExt}} {{.CLI_ARGS}}

  release:
    desc: Build the release archives in dist/ and try them (task release VERSION=1.0.0)
    cmds:
      - bash .ci/release {{.VERSION | default "" | shellQuote}}
      - bash .ci/release-check
