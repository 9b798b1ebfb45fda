# Flags for the broker and for go test, as in:
#   make run ARGS='--log-level debug'
#   make test TESTFLAGS=-race
ARGS ?=
TESTFLAGS ?=

LINT_VERSION := v2.16.0
LINT := .tools/$(LINT_VERSION)/golangci-lint
NFPM_VERSION := v2.49.1
NFPM := .tools/$(NFPM_VERSION)/nfpm

.PHONY: build run test soak lint dist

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

# Static programs, and a .deb of each one for Linux. For just some:
#   make dist PLATFORMS=linux-amd64
# Go stamps the version from git, and the packages take it from the program.
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
RELEASE_BUILD := CGO_ENABLED=0 go build -buildvcs=auto -trimpath -ldflags='-s -w'
dist: $(NFPM)
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(RELEASE_BUILD) -o dist/sluice-$$platform ./cmd/sluice; \
	done
	$(RELEASE_BUILD) -o dist/staging/native ./cmd/sluice
	set -e; for shell in bash zsh fish; do dist/staging/native completion $$shell >dist/staging/$$shell; done
	set -e; version=$$(dist/staging/native version | cut -d ' ' -f 2 | sed 's/^devel$$/0.0.0-devel/'); \
	for arch in $(patsubst linux-%,%,$(filter linux-%,$(PLATFORMS))); do \
		VERSION=$$version ARCH=$$arch $(NFPM) package --config packaging/nfpm.yaml --packager deb --target dist/; \
	done
	rm -r dist/staging
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) sluice* >SHA256SUMS

$(NFPM):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
