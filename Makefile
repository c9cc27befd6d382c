VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# The client-go that `make compat` compiles against, and the Go that it needs.
CLIENT_GO ?= v0.38.0
CLIENT_GO_TOOLCHAIN ?= go1.27.3
GOLANGCI_LINT_VERSION = 2.12.2
GOLANGCI_LINT ?= go run -race=false github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
# The architectures of the image, and the platforms of the archives.
ARCHES ?= amd64 arm64
PLATFORMS ?= $(ARCHES:%=linux-%) darwin-amd64 darwin-arm64 windows-amd64
OPERATIONS ?= 10000
SEED ?= 1
FUZZTIME ?= 30s
# How many e2e tests run at once. They spend most of their time waiting, so this can exceed the number of cores.
PARALLEL ?= 8

# E2E runs the rest of a recipe in e2e/, with an API server's programs at hand.
E2E = assets=$$(hack/assets.sh) && cd e2e && KUBEBUILDER_ASSETS="$$assets" ARGOCD="$$PWD/../bin/argocd"
# RACE reaches the go commands that linters and tests start, so that the root module's dependencies are compiled once.
RACE = export GOFLAGS="$$(go env GOFLAGS) -race"
# RELEASE builds the command with the dependencies that release/go.mod locks. Flags and COMMAND follow it.
RELEASE = go -C release build
MODULE = github.com/maistra/ior-labelsync
COMMAND = $(MODULE)/cmd/ior
LINT = go build -o /dev/null ./... && go vet ./... && $(GOLANGCI_LINT) run

.PHONY: help build demo test unit unit-fork e2e soak fuzz bench microbench lint compat lock check-lock
.PHONY: dist image apply-istio apply-operator
.PHONY: bin/ior-race bin/istiod bin/argocd FORCE

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "%-15s %s\n", $$1, $$2}' Makefile

build: ## Build bin/ior, with the release's dependencies
	$(RELEASE) -ldflags '-X main.version=$(VERSION)' -o ../bin/ior $(COMMAND)

demo: build ## Show the controllers at work on a real API server
	@$(E2E) IOR="$$PWD/../bin/ior" go run ./cmd/demo

test: unit unit-fork e2e ## Run every test

unit: ## Run the tests that need no API server, with the release's dependencies
	go -C release test -tags release -parallel 16 $(addprefix $(MODULE)/,cmd/... internal/... ior/... pkg/...)
	go -C hack/image test ./...

unit-fork: ## Run them with istiod's dependencies, under the race detector, and test the patches
	$(RACE) && go test -race -parallel 16 ./...

e2e: bin/ior-race bin/istiod bin/argocd ## Run the tests on a real API server; ARGS go to go test
	$(E2E) IOR="$$PWD/../bin/ior-race" ISTIOD="$$PWD/../bin/istiod" \
		go test -count=1 -p 1 -parallel $(PARALLEL) -timeout 25m ./... $(ARGS)

soak: bin/ior-race ## Run OPERATIONS random edits and faults, from SEED
	$(E2E) IOR="$$PWD/../bin/ior-race" go test -count=1 -timeout 0 -v ./soak -operations $(OPERATIONS) -seed $(SEED)

fuzz: ## Fuzz each parser for FUZZTIME
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz FuzzPatternAgreesWithRegexp ./pkg/labelsync
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz FuzzParseRecord ./pkg/labelsync
	go test -run '^$$' -fuzztime $(FUZZTIME) -fuzz FuzzParse ./internal/policy

bench: build ## Measure a controller against bare writers; see ARGS=-h
	@$(E2E) IOR="$$PWD/../bin/ior" go run ./cmd/bench $(ARGS)

microbench: ## Run the Go benchmarks; ARGS go to go test
	go -C release test -tags release -run '^$$' -bench . -benchmem $(addprefix $(MODULE)/,cmd/... internal/... pkg/...) $(ARGS)

lint: ## Build, vet and lint each module
	$(RACE) && $(LINT)
	cd e2e && $(LINT)
	cd e2e/argocd && $(LINT)
	cd hack/image && $(LINT)

compat: ## Compile the importable packages against CLIENT_GO
	export GOTOOLCHAIN=$(CLIENT_GO_TOOLCHAIN) && dir=$$(mktemp -d) && trap 'rm -r "$$dir"' EXIT && cp go.mod go.sum "$$dir" && \
	go get -modfile "$$dir/go.mod" k8s.io/client-go@$(CLIENT_GO) k8s.io/api@$(CLIENT_GO) && \
	go build -modfile "$$dir/go.mod" -mod=mod ./pkg/... ./ior

lock: ## Refresh the release's dependencies in release/, after a change to imports or to a go.mod
	hack/lock.sh

check-lock: ## Check that make lock would change nothing
	hack/lock.sh --check

dist: $(PLATFORMS:%=bin/static/%) ## Build an archive for each of PLATFORMS, with checksums, in dist/
	rm -rf dist && mkdir dist
	for platform in $(PLATFORMS); do \
		tar -C bin/static/$$platform -czf dist/ior-$(VERSION)-$$platform.tar.gz $$(ls bin/static/$$platform) || exit; \
	done
	cd dist && shasum -a 256 *.tar.gz >SHA256SUMS

image: $(ARCHES:%=bin/static/linux-%) ## Build an OCI image for ARCHES in bin/image; PUSH=REGISTRY/NAME:TAG pushes it
	rm -rf bin/image
	go -C hack/image run . -version $(VERSION) -layout ../../bin/image -push "$$PUSH" \
		$(foreach arch,$(ARCHES),$(arch)=../../bin/static/linux-$(arch)/ior)

apply-istio: ## Apply patches/istio to the checkout at FORK
	@patches/apply.sh istio "$$FORK"

apply-operator: ## Apply patches/istio-operator to the checkout at FORK
	@patches/apply.sh istio-operator "$$FORK"

# The folder bin/static/OS-ARCH holds the released program for one platform, and nothing else.
bin/static/%: FORCE
	rm -rf $@
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		$(RELEASE) -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o ../$@/ $(COMMAND)

bin/ior-race:
	$(RELEASE) -race -o ../$@ $(COMMAND)

bin/istiod:
	go build -race -o $@ ./internal/fakeistiod

bin/argocd:
	cd e2e/argocd && go build -o ../../$@ .
