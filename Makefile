# One set of build flags everywhere keeps one build cache warm, and makes the images reproducible.
export CGO_ENABLED := 0
# 'lint' runs all of go vet, so 'go test' need not analyze every dependency again for its few checks.
export GOFLAGS := -trimpath -buildvcs=false -vet=off
export GOWORK := off
LDFLAGS := -s -w

# The last release, from which the scenario upgrade starts.
RELEASED := 1dfe3274854c285a80acb698515963f6db2ce5f3

ROOT := scripts/as-root.sh
DEVTOOL := bin/tools/devtool
DEFECTS := $(patsubst fixtures/defects/%.patch,%,$(wildcard fixtures/defects/*.patch))

.PHONY: qualify test unit e2e test-breakage test-cgroup2 test-soak build setup lint generate defects reproduce previous bench dist ahead fuzz devtool always
# The targets share two cores and one output folder.
.NOTPARALLEL:
# The compiler and the linters otherwise spend much of their time collecting garbage.
build devtool setup lint unit e2e defects: export GOGC := 300

## qualify: run every scenario against the built-in operator; ARGS go to 'assay run'
qualify: setup
	$(ROOT) bin/assay run $(ARGS)

## test: all tests, a real run of every scenario among them
test: unit e2e

## unit: the tests that need neither root nor a cluster
unit:
	go test ./...

## e2e: the tests that do; each package that needs a lab gets a new one
e2e: setup devtool dist previous
	scripts/test-tools.sh
	scripts/e2e.sh

## test-breakage: interrupt runs, fill their disks and kill parts of their clusters; too slow for CI
test-breakage: setup
	go test -tags slow -count 1 -parallel 3 -timeout 90m -exec '"$(CURDIR)/$(ROOT)" unshare --mount' ./e2e/breakage $(ARGS)

## test-cgroup2: standalone, a pause and a partition, under systemd and cgroup v2 in an emulated machine; too slow for CI
test-cgroup2: setup
	go test -tags slow -c -ldflags '$(LDFLAGS)' -o bin/tools/cgroup2.test ./e2e/cgroup2
	$(ROOT) scripts/test-cgroup2.sh

## test-soak: a run of 70 minutes, in which the apiserver ends every watch; too slow for CI
test-soak: setup
	go test -tags slow -count 1 -v -timeout 90m -exec '"$(CURDIR)/$(ROOT)"' ./e2e/soak

## build: the three programs, into bin/
build:
	@command -v go >/dev/null || { echo "go is missing: install Go $$(sed -n 's/^go //p' go.mod) or later and put it on PATH" >&2; exit 3; }
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

## setup: install the pinned programs into the user's cache
setup: build
	@scripts/need.sh nft nftables
	bin/assay setup >/dev/null

## lint: the compiler, go vet and golangci-lint, on tests too; and that no generated file is stale
lint:
	go build -ldflags '$(LDFLAGS)' ./...
	go vet -tags e2e,slow ./...
	scripts/lint.sh
	scripts/check-generated.sh

## generate: CRDs, deep copies, JSON Schemas, and the lists of commands and checks
generate:
	scripts/generate.sh
	go generate ./...

## defects: the matrix of every defect against the check that must catch it
defects: setup devtool
	$(DEVTOOL) defect-images '$(LDFLAGS)'
	$(ROOT) $(DEVTOOL) with-lab $(DEVTOOL) defects

## reproduce: show the failure of one defect, given as DEFECT=NAME; ARGS go to 'assay run'
reproduce: setup devtool $(patsubst %,bin/defects/%.tar,$(filter $(DEFECT),$(DEFECTS)))
	$(ROOT) $(DEVTOOL) reproduce '$(DEFECT)' $(ARGS)

bin/defects/%.tar: devtool always
	GOGC=300 $(DEVTOOL) defect-images '$(LDFLAGS)' '$*'

## previous: the last release's operator image and manifests, into bin/previous
previous: devtool
	GOGC=300 $(DEVTOOL) previous $(RELEASED) '$(LDFLAGS)'

## bench: time runs beside the last release's, ROUNDS times each; ARGS name other cases
bench: setup previous
	$(DEVTOOL) released $(RELEASED) '$(LDFLAGS)'
	$(ROOT) env ROUNDS=$(ROUNDS) $(DEVTOOL) bench $(ARGS)

## dist: a release's archives, the operator's image and their checksums, into dist/; TARGETS, such as linux/amd64, limits the archives
dist: setup devtool
	GOGC=300 $(DEVTOOL) dist '$(LDFLAGS)' $(TARGETS)
# The other systems take minutes to compile, and the tests use only this archive.
e2e: TARGETS := linux/amd64

## ahead: after 'make devtool', compile what 'dist' and 'defects' need, and leave alone the programs that tests may be running
ahead:
	GOGC=300 $(DEVTOOL) audit-programs '$(LDFLAGS)'
	GOGC=300 $(DEVTOOL) defect-images '$(LDFLAGS)'

## fuzz: each fuzz target, or those that match FUZZ, for FUZZTIME
fuzz:
	scripts/fuzz.sh '$(or $(FUZZTIME),30s)' '$(FUZZ)'

devtool:
	go build -ldflags '$(LDFLAGS)' -o $(DEVTOOL) ./scripts/devtool
