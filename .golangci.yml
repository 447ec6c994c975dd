version: "2"
run:
  timeout: 30m
linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable: [bodyclose, copyloopvar, depguard, durationcheck, errorlint, forbidigo, gocritic, gosec, misspell, nilerr, nolintlint, unconvert, usestdlibvars]
  settings:
    misspell: {ignore-rules: [strat, defualt]} # the slips that tests of suggestions make
    nolintlint: {require-explanation: true, require-specific: true}
    forbidigo:
      forbid:
        - {pattern: '^httputil\.(NewSingleHost)?ReverseProxy$', msg: use dev/testenv/relay; a bare proxy cuts off a reply now and then}
        - {pattern: '^(sync\.WaitGroup|errgroup\.)', msg: use internal/fanout; a panic on a bare goroutine ends the process}
    gosec:
      excludes:
        - G104 # errcheck covers it
    depguard:
      rules:
        agpl:
          deny:
            - {pkg: github.com/grafana/loki, desc: AGPL; talk to it over HTTP}
            - {pkg: github.com/grafana/tempo, desc: AGPL; talk to it over HTTP}
            - {pkg: github.com/grafana/grafana, desc: AGPL; talk to it over HTTP}
        otter:
          files: ["$all", "!${base-path}/internal/memo/*.go"]
          deny:
            - {pkg: github.com/maypok86/otter, desc: use internal/memo; otter's generics add seconds to the compile of every importer}
        mcp-go:
          files: ["$all", "!${base-path}/mcp/*.go"]
          deny:
            - {pkg: github.com/mark3labs/mcp-go, desc: only the adapter in mcp/ may import it}
        shim: # small, and the same on every platform
          files: ["${base-path}/cmd/spanglass-mcp/**", "!$test"]
          list-mode: strict
          allow: [$gostd, example.com/spanglass/cmd/spanglass-mcp/shim, example.com/spanglass/internal/pasted, example.com/spanglass/internal/version]
        tunnel: # runs inside other people's networks, so it holds nothing of the server
          files:
            - ${base-path}/cmd/spanglass-tunnel/**
            - ${base-path}/internal/dial/**
            - ${base-path}/internal/tunnelwire/**
            - "!$test"
          list-mode: strict
          allow:
            - $gostd
            - github.com/coder/websocket
            - example.com/spanglass/cmd/spanglass-tunnel
            - example.com/spanglass/internal/dial
            - example.com/spanglass/internal/fanout
            - example.com/spanglass/internal/pasted
            - example.com/spanglass/internal/tunnelwire
            - example.com/spanglass/internal/version
        # Each layer may import only what it lists. Tests may also reach up to dev/, except those of internal/.
        internal:
          files: ["${base-path}/internal/**", "${base-path}/migrations/**"]
          list-mode: lax
          deny: &upward
            - {pkg: example.com/spanglass, desc: imports point down the layers of docs/development/architecture.md}
          allow:
            - example.com/spanglass/internal
        connectors:
          files: ["${base-path}/connectors/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/spanglass/connectors
            - example.com/spanglass/internal
        tenancy:
          files: ["${base-path}/tenancy/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/spanglass/tenancy
            - example.com/spanglass/connectors
            - example.com/spanglass/internal
            - example.com/spanglass/migrations
        conventions:
          files: ["${base-path}/insight/conventions/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/spanglass/internal
        insight:
          files: ["${base-path}/insight/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/spanglass/insight
            - example.com/spanglass/tenancy
            - example.com/spanglass/connectors
            - example.com/spanglass/internal
        runner:
          files: ["${base-path}/mcp/tool/**", "${base-path}/mcp/reference/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/spanglass/mcp/tool$
            - example.com/spanglass/mcp/tool/
            - example.com/spanglass/insight
            - example.com/spanglass/tenancy
            - example.com/spanglass/connectors
            - example.com/spanglass/internal
        # A toolset does not import another: what they share belongs in insight.
        toolsets:
          files: ["${base-path}/mcp/toolsets/*/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/spanglass/mcp/tool$
            - example.com/spanglass/mcp/tool/
            - example.com/spanglass/mcp/reference
            - example.com/spanglass/insight
            - example.com/spanglass/tenancy
            - example.com/spanglass/connectors
            - example.com/spanglass/internal
        adapter:
          files: ["${base-path}/mcp/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/spanglass/mcp/
            - example.com/spanglass/insight
            - example.com/spanglass/tenancy
            - example.com/spanglass/connectors
            - example.com/spanglass/internal
        http:
          files: ["${base-path}/api/**", "${base-path}/web/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/spanglass/api
            - example.com/spanglass/web
            - example.com/spanglass/mcp
            - example.com/spanglass/insight
            - example.com/spanglass/tenancy
            - example.com/spanglass/connectors
            - example.com/spanglass/internal
        programs:
          files: ["${base-path}/cmd/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - example.com/spanglass/cmd
            - example.com/spanglass/api
            - example.com/spanglass/web
            - example.com/spanglass/mcp
            - example.com/spanglass/insight
            - example.com/spanglass/tenancy
            - example.com/spanglass/connectors
            - example.com/spanglass/internal
        # A new top-level folder needs a rule of its own.
        unplaced:
          files:
            - $all
            - "!${base-path}/dev/**"
            - "!${base-path}/cmd/**"
            - "!${base-path}/api/**"
            - "!${base-path}/web/**"
            - "!${base-path}/mcp/**"
            - "!${base-path}/insight/**"
            - "!${base-path}/tenancy/**"
            - "!${base-path}/connectors/**"
            - "!${base-path}/internal/**"
            - "!${base-path}/migrations/**"
          deny: *upward
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [gosec], text: G101} # tests of masking and authentication need made-up credentials
      - {path: _test\.go, linters: [gosec], text: G404} # tests are seeded
      # These decode no tenant's reply. dev/scripts/lint holds the go statement to the same list.
      - path: '_test\.go|^dev/|^cmd/spanglass/(server/|[^/]+$)|^cmd/spanglass-mcp/|^internal/(fanout|child)/'
        linters: [forbidigo]
        text: internal/fanout
      - {path: dev/testenv/relay/, linters: [forbidigo]}
      - {linters: [staticcheck], text: 'SA5008: .* `embed` tag option'} # an option of the JSON library, which is newer than the check
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
