# Every target compiles with the same flags, so one build cache serves them all.
export CGO_ENABLED := 0

GOLANGCI_LINT := .tools/golangci-lint-v2.15.0
WORKFLOWCHECK := .tools/workflowcheck-v0.6.0

# Leaving out debug symbols makes the binary smaller and quicker to link.
LDFLAGS := -s -w

.PHONY: build install test bench lint demo

build:
	go build -ldflags '$(LDFLAGS)' -o bin/nightlab ./cmd/nightlab

install:
	go install -ldflags '$(LDFLAGS)' ./cmd/nightlab

test:
	go test ./...

# One package at a time, so that benchmarks do not compete for cores.
bench:
	go test -p 1 -run '^$$' -bench . -benchmem ./...

lint: $(GOLANGCI_LINT) $(WORKFLOWCHECK)
	go vet ./...
	$(GOLANGCI_LINT) run ./...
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
