SHELL := bash
.SHELLFLAGS := -eo pipefail -c

# Development tools live outside the checkout, so that every checkout shares them.
export SPANGLASS_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/spanglass/tools
export PATH := $(SPANGLASS_TOOLS)/bin:$(SPANGLASS_TOOLS)/node/bin:$(SPANGLASS_TOOLS)/deploy/bin:$(SPANGLASS_TOOLS)/kubernetes/bin:$(PATH):/usr/sbin

# Without paths in its keys, the build cache serves every checkout.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
TESTFLAGS ?=
# Twice the cores, as the tests spend much of their time waiting for the programs that they start.
PACKAGES_AT_ONCE := $(shell echo $$((2 * $$(getconf _NPROCESSORS_ONLN))))
GENERATED := docs/reference/tools.md mcp/toolsets/testdata/schemas tenancy/db/queries web
# A module of its own, so that the product does not link the OpenTelemetry Collector.
COLLECTOR_TEST := mcp/toolsets/droprules/collectortest
# These decode the most bytes, which the race detector makes many times slower. Other tests run the same tools under it.
BULK_TESTS := mcp/toolsets/memorytest mcp/toolsets/versionstest
# Only -v shows skips, and which backends were real, in a package that passes. The filter drops the rest of its noise.
GO_TEST := go test -count=1 -timeout 30m -v -p $(PACKAGES_AT_ONCE)
QUIETLY := 2>&1 | grep --line-buffered -vE '^ *(=== (RUN|PAUSE|CONT|NAME)|--- PASS)|^PASS$$|no test files'

.PHONY: build dist run demo test test-forms bench record lint generate check-generated check-deploy check-images check-clients worker

build:
	CGO_ENABLED=0 go build -ldflags '-X example.com/spanglass/internal/version.release=$(VERSION)' -o bin/ ./cmd/...

# PROGRAMS and PLATFORMS narrow it, DIST_DIR moves it, and DIST_URL is where Homebrew will find it: see docs/development/releasing.md.
dist:
	go run ./dev/dist/cmd/dist -version '$(VERSION)' -programs '$(PROGRAMS)' -platforms '$(PLATFORMS)' \
		-out '$(or $(DIST_DIR),dist)' -base-url '$(DIST_URL)'

# The link lets bin/spanglass find the code worker when it is started without make. All else works without the worker.
worker: build
	@dev/scripts/need monty || echo "Going on without code mode." >&2
	@[[ ! -x '$(SPANGLASS_TOOLS)/bin/monty' ]] || ln -sf '$(SPANGLASS_TOOLS)/bin/monty' bin/monty

run: worker
	@dev/scripts/need postgres
	@exec bin/spanglass dev

demo: worker
	@dev/scripts/need postgres
	@go build -o bin/demo ./dev/demo/cmd/demo
	@exec bin/demo -- bin/spanglass dev

test:
	@dev/scripts/need postgres pgbouncer redis nginx tinyproxy prometheus alertmanager kubernetes node clients chromium monty deploy-tools
	$(GO_TEST) $(TESTFLAGS) $$(go list ./... | grep -vF $(BULK_TESTS:%=-e %)) $(QUIETLY)
	$(GO_TEST) $(filter-out -race,$(TESTFLAGS)) $(BULK_TESTS:%=./%) $(QUIETLY)
	go test -C $(COLLECTOR_TEST) -count=1 ./...

# Real clients take over 1 GB, so this is no part of .ci/run. It needs root on Linux: see go doc ./dev/clientcheck.
check-clients:
	@dev/scripts/need postgres prometheus node real-clients monty
	go test -tags clients -count=1 -timeout 30m -v $(TESTFLAGS) ./dev/clientcheck

# make test sends every form over HTTP, but only some in Chromium.
test-forms:
	@dev/scripts/need postgres prometheus chromium monty
	SPANGLASS_ALL_FORMS=1 go test -count=1 ./web -run TestNoFormLosesAnything

# BENCHFLAGS chooses the parts and names a peer: see docs/operating/performance.md.
bench: worker
	@dev/scripts/need postgres
	go run ./dev/speedbench/cmd/speedbench $(BENCHFLAGS)

record:
	SPANGLASS_RECORD=1 $(MAKE) test

lint:
	@dev/scripts/need golangci-lint
	dev/scripts/lint . $(COLLECTOR_TEST)

generate:
	@dev/scripts/need sqlc templ
	sqlc generate
	templ generate -path web -log-level warn
	go run ./dev/tooldoc/cmd/tooldoc

check-deploy:
	@dev/scripts/need deploy-tools
	@dev/scripts/check-deploy

# Not in CI, as it compiles the server for two architectures. It needs root on Linux: see docs/development/releasing.md.
check-images:
	@dev/scripts/need image-tools deploy-tools node postgres prometheus
	dev/scripts/build-images amd64 arm64
	CONTAINERS_STORAGE_CONF='$(SPANGLASS_TOOLS)/images/storage.conf' go test -count=1 -v -tags images -run 'Image|Systemd' ./cmd/spanglass

check-generated:
	@sum() { find $(GENERATED) -type f -exec cksum {} + | sort; }; before=$$(sum); \
	$(MAKE) --no-print-directory generate; \
	diff <(echo "$$before") <(sum) || { echo "Those generated files were stale. They are now rewritten: commit them."; exit 1; }
	go mod tidy -diff
	go mod tidy -C $(COLLECTOR_TEST) -diff
