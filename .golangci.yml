version: "2"

run:
  tests: true
  relative-path-mode: cfg
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point down the table in docs/architecture.md. Each layer is denied
    # the whole module, then allowed itself and what lies below. Tests may reach
    # up, to start a broker.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files:
            - "${base-path}/config/**"
            - "${base-path}/internal/auth/**"
            - "${base-path}/internal/certs/**"
            - "${base-path}/internal/definitions/**"
            - "${base-path}/internal/message/**"
            - "${base-path}/internal/version/**"
            - "${base-path}/internal/wire/**"
            - "!$test"
          deny: &sluice
            - pkg: github.com/sluicemq/sluice
              desc: imports point down the layers only
          allow:
            - github.com/sluicemq/sluice/config
            - github.com/sluicemq/sluice/internal/auth
            - github.com/sluicemq/sluice/internal/certs
            - github.com/sluicemq/sluice/internal/definitions
            - github.com/sluicemq/sluice/internal/message
            - github.com/sluicemq/sluice/internal/version
            - github.com/sluicemq/sluice/internal/wire
        store:
          list-mode: lax
          files:
            - "${base-path}/store/**"
            - "!$test"
          deny: *sluice
          allow:
            - github.com/sluicemq/sluice/store
            - github.com/sluicemq/sluice/config
            - github.com/sluicemq/sluice/internal/auth
            - github.com/sluicemq/sluice/internal/message
            - github.com/sluicemq/sluice/internal/version
            - github.com/sluicemq/sluice/internal/wire
        exchange:
          list-mode: lax
          files:
            - "${base-path}/exchange/**"
            - "!$test"
          deny: *sluice
          allow:
            - github.com/sluicemq/sluice/exchange
            - github.com/sluicemq/sluice/config
            - github.com/sluicemq/sluice/internal/auth
            - github.com/sluicemq/sluice/internal/message
            - github.com/sluicemq/sluice/internal/version
            - github.com/sluicemq/sluice/internal/wire
        queue:
          list-mode: lax
          files:
            - "${base-path}/queue/**"
            - "!$test"
          deny: *sluice
          allow:
            - github.com/sluicemq/sluice/queue
            - github.com/sluicemq/sluice/exchange
            - github.com/sluicemq/sluice/store
            - github.com/sluicemq/sluice/config
            - github.com/sluicemq/sluice/internal/auth
            - github.com/sluicemq/sluice/internal/message
            - github.com/sluicemq/sluice/internal/version
            - github.com/sluicemq/sluice/internal/wire
        stream:
          list-mode: lax
          files:
            - "${base-path}/stream/**"
            - "!$test"
          deny: *sluice
          allow:
            - github.com/sluicemq/sluice/stream
            - github.com/sluicemq/sluice/queue
            - github.com/sluicemq/sluice/exchange
            - github.com/sluicemq/sluice/store
            - github.com/sluicemq/sluice/config
            - github.com/sluicemq/sluice/internal/auth
            - github.com/sluicemq/sluice/internal/message
            - github.com/sluicemq/sluice/internal/version
            - github.com/sluicemq/sluice/internal/wire
        vhost:
          list-mode: lax
          files:
            - "${base-path}/internal/vhost/**"
            - "!$test"
          deny: *sluice
          allow:
            - github.com/sluicemq/sluice/internal/vhost
            - github.com/sluicemq/sluice/queue
            - github.com/sluicemq/sluice/stream
            - github.com/sluicemq/sluice/exchange
            - github.com/sluicemq/sluice/store
            - github.com/sluicemq/sluice/config
            - github.com/sluicemq/sluice/internal/auth
            - github.com/sluicemq/sluice/internal/message
            - github.com/sluicemq/sluice/internal/version
            - github.com/sluicemq/sluice/internal/wire
        catalog:
          list-mode: lax
          files:
            - "${base-path}/internal/catalog/**"
            - "!$test"
          deny: *sluice
          allow:
            - github.com/sluicemq/sluice/internal/catalog
            - github.com/sluicemq/sluice/internal/definitions
            - github.com/sluicemq/sluice/internal/vhost
            - github.com/sluicemq/sluice/queue
            - github.com/sluicemq/sluice/stream
            - github.com/sluicemq/sluice/exchange
            - github.com/sluicemq/sluice/store
            - github.com/sluicemq/sluice/config
            - github.com/sluicemq/sluice/internal/auth
            - github.com/sluicemq/sluice/internal/message
            - github.com/sluicemq/sluice/internal/version
            - github.com/sluicemq/sluice/internal/wire
        front-ends:
          list-mode: lax
          files:
            - "${base-path}/internal/amqp/**"
            - "${base-path}/internal/console/**"
            - "${base-path}/internal/httpapi/**"
            - "${base-path}/internal/metrics/**"
            - "!$test"
          deny: *sluice
          allow:
            - github.com/sluicemq/sluice/internal/amqp
            - github.com/sluicemq/sluice/internal/console
            - github.com/sluicemq/sluice/internal/httpapi
            - github.com/sluicemq/sluice/internal/metrics
            - github.com/sluicemq/sluice/internal/catalog
            - github.com/sluicemq/sluice/internal/certs
            - github.com/sluicemq/sluice/internal/definitions
            - github.com/sluicemq/sluice/internal/vhost
            - github.com/sluicemq/sluice/queue
            - github.com/sluicemq/sluice/stream
            - github.com/sluicemq/sluice/exchange
            - github.com/sluicemq/sluice/store
            - github.com/sluicemq/sluice/config
            - github.com/sluicemq/sluice/internal/auth
            - github.com/sluicemq/sluice/internal/message
            - github.com/sluicemq/sluice/internal/version
            - github.com/sluicemq/sluice/internal/wire
        clients:
          list-mode: lax
          files:
            - "${base-path}/internal/apiclient/**"
            - "${base-path}/internal/cli/**"
            - "${base-path}/internal/migrate/**"
            - "!$test"
          deny: *sluice
          allow:
            - github.com/sluicemq/sluice/internal/apiclient
            - github.com/sluicemq/sluice/internal/cli
            - github.com/sluicemq/sluice/internal/migrate
            - github.com/sluicemq/sluice/config
            - github.com/sluicemq/sluice/internal/auth
            - github.com/sluicemq/sluice/internal/certs
            - github.com/sluicemq/sluice/internal/definitions
            - github.com/sluicemq/sluice/internal/message
            - github.com/sluicemq/sluice/internal/version
            - github.com/sluicemq/sluice/internal/wire
        broker:
          list-mode: lax
          files:
            - "${base-path}/broker/**"
            - "!$test"
          deny:
            - pkg: github.com/sluicemq/sluice/bench
              desc: imports point down the layers only

        no-sockets:
          list-mode: lax
          files:
            - "${base-path}/exchange/**"
            - "${base-path}/queue/**"
            - "${base-path}/store/**"
            - "${base-path}/stream/**"
            - "!$test"
          deny:
            - pkg: net
              desc: only front ends know of sockets

        pebble:
          list-mode: lax
          files:
            - "!${base-path}/store/**"
            - "!$test"
          deny: &pebble
            - pkg: github.com/cockroachdb/pebble
              desc: only store imports Pebble; tests may use its vfs
        pebble-in-tests:
          list-mode: lax
          files:
            - "!${base-path}/store/**"
            - $test
          deny: *pebble
          allow:
            - github.com/cockroachdb/pebble/v2/vfs
