# Flags for the broker and for go test, as in:
#   make run ARGS='--log-level debug'
#   make test TESTFLAGS=-race
ARGS ?=
TESTFLAGS ?=

LINT_VERSION := v2.16.0
LINT := .tools/$(LINT_VERSION)/golangci-lint

.PHONY: build run test lint

build:
	go build -o bin/ ./cmd/sluice

run: build
	bin/sluice serve $(ARGS)

test:
	go test $(TESTFLAGS) ./...

lint: $(LINT)
	@unformatted=$$(gofmt -l .) || exit; \
	if [ -n "$$unformatted" ]; then echo "gofmt would change:" $$unformatted >&2; exit 1; fi
	go vet ./...
	$(LINT) run ./...

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
