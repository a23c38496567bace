VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX    ?= /usr/local
FUZZTIME  ?= 1m
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
BUILD      = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

LINT_VERSION = 2.14.0
TOOLS        = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pinot-router/bin

.PHONY: help build demo test lint bench interop bench-peer soak fuzz dist install java

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-11s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/broker
	$(BUILD) -o bin/broker ./cmd/broker

demo: ## Serve a generated cluster that keeps changing; needs only Go
	go run ./cmd/broker demo

test: java ## Run the tests with the race detector, some against a real ZooKeeper that they fetch
	go test -race ./...

lint: ## Run golangci-lint, installing it if need be
	@$(TOOLS)/golangci-lint version --short 2>/dev/null | grep -qx '$(LINT_VERSION)' || \
		GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
	$(TOOLS)/golangci-lint run ./...

bench: java ## Run the benchmarks; BENCH=regexp picks some
	go test -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchmem -timeout 1h ./...

interop: java ## Compare with Pinot's and Helix's released jars; needs Maven
	go run -tags interop ./interop/cmd/javalint
	go test -p 1 -tags interop -run Interop -timeout 1h -v $(INTEROP_FLAGS) ./...

bench-peer: java ## Measure the daemon beside Pinot's routing manager; needs Maven; PEER_FLAGS=-h lists its flags
	go run -tags interop ./interop/cmd/benchpeer $(PEER_FLAGS)

soak: java ## Mix ZooKeeper faults, changes and queries, for a bounded time
	go test -p 1 -tags soak -run Soak -timeout 1h -v ./...

fuzz: ## Run each fuzz target for FUZZTIME
	@grep -r --include '*_test.go' -o '^func Fuzz[A-Za-z0-9_]*' cmd internal | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x "./$${file%/*}" || exit; done

dist: ## Build archives and checksums for PLATFORMS in dist/
	rm -rf dist
	set -e; for p in $(PLATFORMS); do \
		name=pinot-router_$(VERSION)_$${p%/*}_$${p#*/}; \
		GOOS=$${p%/*} GOARCH=$${p#*/} $(BUILD) -o dist/$$name/broker ./cmd/broker; \
		cp -R LICENSE README.md deploy docs dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; rm -r dist/$$name; done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz > SHA256SUMS

install: build ## Install broker in PREFIX/bin
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/broker '$(DESTDIR)$(PREFIX)/bin/broker'

java:
	@java -version 2>/dev/null || { echo 'ZooKeeper needs Java: install a JDK, 17 or later (Debian: apt-get install default-jdk-headless).' >&2; exit 1; }
