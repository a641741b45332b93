# Every target compiles with the same flags, so one build cache serves them all.
export CGO_ENABLED := 0

GOLANGCI_LINT := .tools/golangci-lint-v2.15.0
WORKFLOWCHECK := .tools/workflowcheck-v0.6.0

# The packages that have tests behind the build tag.
REAL_TESTS = $(sort $(dir $(addprefix ./,$(shell git grep -l --untracked '^//go:build.*\breal\b' -- '*_test.go'))))

# Leaving out debug symbols makes the binary smaller and quicker to link.
LDFLAGS := -s -w

PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST := dist

.PHONY: build install dist test test-minimal test-race soak test-dist test-cluster test-servers test-real fuzz bench bench-go lint demo

build:
	go build -ldflags '$(LDFLAGS)' -o bin/nightlab ./cmd/nightlab

install:
	go install -ldflags '$(LDFLAGS)' ./cmd/nightlab

dist:
	LDFLAGS='$(LDFLAGS)' scripts/dist '$(DIST)' $(PLATFORMS)

test:
	go test -timeout 30m ./...

# `make test` with only the programs that the README asks for visible. It lists the tests that skip.
test-minimal:
	scripts/test-minimal

# Workers on a real Temporal server and S3 server: needs temporal and weed on PATH.
# The tests mostly wait, so more of them run at once than there are cores.
test-cluster:
	go test -tags cluster -count 1 -parallel 5 -timeout 15m -run '^TestCluster' ./e2e

# Installs this machine's archive, and the last commit through `go install`, and runs each as a new user would.
test-dist:
	go test -tags dist -count 1 -timeout 30m ./e2e/dist

# 200 kills, a full disk and other failures. It prints its seed; SEED=N repeats one.
SEED ?= $(shell date +%s)
KILLS ?= 200
soak:
	go test -v -count 1 -timeout 2h -run '^TestSoak$$' ./e2e -soak.kills $(KILLS) -soak.seed $(SEED)

# Needs a C compiler, and fills a build cache of its own.
test-race:
	scripts/test-race

# Ollama, llama.cpp, LiteLLM and the vendors' SDKs, which the tests install in .tools on first use.
test-servers:
	go test -tags real -count 1 -timeout 30m -run '^TestServer' ./e2e

# Those, real agent programs and a Docker engine.
test-real:
	scripts/install-agents
	NIGHTLAB_TEST_HARBOR="$$(scripts/install-harbor)" && export NIGHTLAB_TEST_HARBOR && \
		scripts/with-docker go test -tags real -p 1 -count 1 -timeout 1h $(REAL_TESTS)

# Each fuzz target in turn: make fuzz FUZZTIME=1m FUZZ=./internal. Go saves a failing input in testdata/fuzz.
FUZZTIME := 15s
FUZZ := .
fuzz:
	git grep --untracked -o '^func Fuzz[A-Za-z]*' -- '$(FUZZ)/*_test.go' | sed 's|/[^/]*:func | |' | while read -r package target; do \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "./$$package" || exit; \
	done

# nightlab beside its peers, which are installed in .tools on first use. For the flags: make bench ARGS=--help
bench: build
	go build -o bin/bench ./bench
	bin/bench $(ARGS)

# One package at a time, so that benchmarks do not compete for cores.
bench-go:
	go test -p 1 -run '^$$' -bench . -benchmem ./...

lint: $(GOLANGCI_LINT) $(WORKFLOWCHECK)
	go vet -tags real,cluster,dist ./...
	$(GOLANGCI_LINT) run --build-tags real,cluster,dist ./...
	$(WORKFLOWCHECK) ./workflows/...

demo: build
	bin/nightlab run examples/demo/experiment.yaml --lab "$$(mktemp -d bin/demo-lab.XXXXXX)"

# A tool's file is named after its version, so changing the pin installs it again.
.tools/golangci-lint-%:
	GOBIN="$$PWD/.tools" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*
	mv .tools/golangci-lint $@

.tools/workflowcheck-%:
	GOBIN="$$PWD/.tools" go install go.temporal.io/sdk/contrib/tools/workflowcheck@$*
	mv .tools/workflowcheck $@
