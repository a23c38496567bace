VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX    ?= /usr/local
FUZZTIME  ?= 1m
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
BUILD      = go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

# Only the race detector needs cgo. The tag keeps Pebble on the Go code that the binary has.
export CGO_ENABLED = 0
# Property tests draw the same cases in every run, unless this is another number, or 0 for a random one.
export RAPID_SEED ?= 1
# .ci/run vets the code once; go test would do it again for each set of tags.
TEST = go test -vet=off
RACE = CGO_ENABLED=1 $(TEST) -race -tags pebblegozstd

CACHE        = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pinot-router
LINT_VERSION = 2.12.2
LINT_HOME    = $(CACHE)/golangci-lint-$(LINT_VERSION)
RUFF_VERSION = 0.14.0
RUFF_HOME    = $(CACHE)/ruff-$(RUFF_VERSION)

MVN    = MAVEN_OPTS="-XX:+UseSerialGC -XX:TieredStopAtLevel=1 $$MAVEN_OPTS" mvn --batch-mode --quiet --file plugin/pom.xml
PLUGIN = bin/pinot-router-plugin.jar

.PHONY: help build plugin demo test test-plugin lint lint-others web check-deploy bench interop interop-short bench-peer bench-broker soak fuzz dist install java

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/broker
	$(BUILD) -o bin/broker ./cmd/broker

plugin: $(PLUGIN) ## Build bin/pinot-router-plugin.jar, for Pinot's Java broker; needs Maven

$(PLUGIN): plugin/pom.xml $(shell find plugin/src/main)
	$(MVN) -Dmaven.test.skip -Drouter.version=$(VERSION) package
	mkdir -p bin && cp plugin/target/$(@F) $@.new && mv $@.new $@

demo: ## Serve a generated cluster that keeps changing; needs only Go
	go run ./cmd/broker demo

test: java test-plugin ## Run the tests with the race detector, some against a real ZooKeeper that they fetch
	$(RACE) -timeout 30m ./...

test-plugin: java ## Run the plug-in's tests; needs Maven
	$(MVN) test

lint: $(LINT_HOME)/bin/golangci-lint ## Run golangci-lint, installing it if need be
	$< run ./...

# A built package saves minutes of compiling.
$(LINT_HOME)/bin/golangci-lint:
	{ command -v micromamba >/dev/null && micromamba create -q -y -p $(LINT_HOME) -c conda-forge golangci-lint=$(LINT_VERSION); } || \
		GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)

lint-others: java $(RUFF_HOME)/bin/ruff ## Lint shell, Java and Python; needs ShellCheck, Maven and Python
	git grep -lzIE '^#!(/usr)?/bin/(env )?(ba)?sh' -- ':!*.md' ':!*.go' ':!*.txtar' | xargs -0 shellcheck
	go run -tags interop ./interop/cmd/javalint
	$(RUFF_HOME)/bin/ruff check --no-cache --line-length 120 interop

$(RUFF_HOME)/bin/ruff:
	python3 -m venv $(RUFF_HOME) && $(RUFF_HOME)/bin/pip install -q --disable-pip-version-check ruff==$(RUFF_VERSION)

web: ## Check the page's JavaScript, and drive the page in a browser; needs Node.js 20.19 and Chromium
	cd internal/server/web && npm ci --no-audit --no-fund && npm run lint
	$(TEST) -count=1 -tags browser -run Browser ./internal/server/web

check-deploy: java ## Check deploy/ with its own tools, and run the tutorial; PINOT_SOURCE=checkout adds Pinot's chart and exporter rules
	PINOT_SOURCE='$(abspath $(PINOT_SOURCE))' $(TEST) -count=1 -timeout 30m -tags deploy ./deploy/...

bench: java ## Run the benchmarks; BENCH=regexp picks some
	$(TEST) -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchmem -timeout 1h ./...

interop: java ## Compare with Pinot's and Helix's released jars; needs Maven and Python
	$(TEST) -p 1 -tags interop -run Interop -timeout 1h -v $(INTEROP_FLAGS) ./...

interop-short: java ## The part of interop that CI runs
	$(TEST) -p 1 -tags interop -short -run Interop -v ./interop/pair ./interop/proof ./interop/sql ./internal/serde

bench-peer: java ## Measure the daemon beside Pinot's routing manager; needs Maven; PEER_FLAGS=-h lists its flags
	go run -tags interop ./interop/cmd/benchpeer $(PEER_FLAGS)

bench-broker: java ## Measure a whole broker with the plug-in beside a stock one; needs Maven; BROKER_FLAGS=-h lists its flags
	go run -tags interop ./interop/cmd/benchbroker $(BROKER_FLAGS)

soak: java ## Mix ZooKeeper faults, changes and queries, for a bounded time
	$(TEST) -p 1 -tags soak -run Soak -timeout 1h -v ./...

fuzz: ## Run each fuzz target for FUZZTIME
	@grep -r --include '*_test.go' -o '^func Fuzz[A-Za-z0-9_]*' cmd internal | while IFS=': ' read -r file _ name; do \
		$(TEST) -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x "./$${file%/*}" || exit; done

dist: ## Build archives and checksums for PLATFORMS in dist/
	rm -rf dist $(PLUGIN)
	$(MAKE) plugin
	set -e; for p in $(PLATFORMS); do \
		name=pinot-router_$(VERSION)_$${p%/*}_$${p#*/}; \
		GOOS=$${p%/*} GOARCH=$${p#*/} $(BUILD) -o dist/$$name/broker ./cmd/broker; \
		cp -R $(PLUGIN) LICENSE README.md deploy docs dist/$$name; rm -rf dist/$$name/deploy/*.go dist/$$name/deploy/testdata; \
		tar -C dist -czf dist/$$name.tar.gz $$name; rm -r dist/$$name; done
	cp $(PLUGIN) dist
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz *.jar > SHA256SUMS

install: build ## Install broker in PREFIX/bin
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/broker '$(DESTDIR)$(PREFIX)/bin/broker'

java:
	@java -version 2>/dev/null || { echo 'ZooKeeper needs Java: install a JDK, 17 or later (Debian: apt-get install default-jdk-headless).' >&2; exit 1; }
