version: "2"

run:
  build-tags: [slow, browser, faults, compose]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
    - zerologlint
  settings:
    depguard:
      # Imports run one way: cmd, worker, store, flows. Tests may start a server.
      rules:
        flows:
          files: ["${base-path}/flows/**", "!$test"]
          deny:
            - {pkg: github.com/redrive-nats/redrive/store, desc: flows is the lowest layer}
            - {pkg: github.com/redrive-nats/redrive/worker, desc: flows is the lowest layer}
            - {pkg: github.com/nats-io, desc: flows knows no NATS}
        store:
          files: ["${base-path}/store/**", "!$test"]
          deny:
            - {pkg: github.com/redrive-nats/redrive/worker, desc: store is below worker}
        library:
          files: ["${base-path}/flows/**", "${base-path}/store/**", "${base-path}/worker/**", "!$test"]
          deny:
            - {pkg: github.com/redrive-nats/redrive/cmd, desc: a program that imports worker gets no command and no monitor}
            - {pkg: github.com/nats-io/nats-server, desc: a program that imports worker must not link the NATS server}
            - {pkg: go.opentelemetry.io/otel/sdk, desc: the program chooses its tracing SDK}
        product:
          files: ["!${base-path}/integration_test/**", "!$test"]
          deny:
            - {pkg: github.com/redrive-nats/redrive/integration_test, desc: only tests use the testbed}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
