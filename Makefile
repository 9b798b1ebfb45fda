# Flags for the broker and for go test, as in:
#   make run ARGS='--log-level debug'
#   make test TESTFLAGS=-race
ARGS ?=
TESTFLAGS ?=

LINT_VERSION := v2.16.0
LINT := .tools/$(LINT_VERSION)/golangci-lint

.PHONY: build run test soak lint

build:
	go build -o bin/ ./cmd/sluice

run: build
	bin/sluice serve $(ARGS)

test:
	go test $(TESTFLAGS) ./...

# The crash simulation at length, as in: make soak CUTS=500 KILLS=10 SEED=7
CUTS ?= 10000
KILLS ?= 200
SEED ?= $(shell date +%s)
soak:
	go test $(TESTFLAGS) -count=1 -timeout=0 -v ./test/simulation -cuts=$(CUTS) -kills=$(KILLS) -seed=$(SEED)

lint: $(LINT)
	@unformatted=$$(gofmt -l .) || exit; \
	if [ -n "$$unformatted" ]; then echo "gofmt would change:" $$unformatted >&2; exit 1; fi
	go vet ./...
	$(LINT) run ./...

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
