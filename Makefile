export CGO_ENABLED = 0
# Without paths, binaries are the same in every checkout, and share one build cache.
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath

LINT_VERSION = v2.15.0
LINT = .tools/golangci-lint-$(LINT_VERSION)

.PHONY: build demo test test-race test-large simulate lint bench bench-plan jepsen jepsen-stream jepsen-planted test-spark dist first-run record

build:
	go build -o bin/gamelan ./cmd/gamelan
	go build -o bin/gamelan-master ./cmd/master
	go build -o bin/gamelan-worker ./cmd/worker
	go build -o bin/examples/ ./examples/...

demo: build
	@examples/demo.sh

test:
	go test $(TEST_FLAGS) ./...

# The race detector needs a C compiler. It also checks the uses of unsafe. Set RACE_PACKAGES to check others.
RACE_PACKAGES = ./internal/codec ./internal/columns ./internal/records ./internal/storage ./shuffle ./rdd/rddtest
test-race:
	CGO_ENABLED=1 go test -race $(TEST_FLAGS) $(RACE_PACKAGES)

# These need about 20 GB of disk, and several minutes.
test-large:
	go test -tags large -timeout 60m -count 1 -v -run Large ./e2e

# The whole suite against a real Spark server; `make test` runs a selection.
test-spark:
	go test -tags large -count 1 -timeout 0 -v ./table/spark
	go test -tags large -count 1 -timeout 0 -v -run Spark ./internal/database
	go test -tags large -count 1 -timeout 0 -v -run Spark ./internal/sqlgen -queries $(or $(QUERIES),2000)

# Seeded fault schedules against the scheduler alone, then its benchmarks at scale.
simulate:
	go test -count 1 -v -run Simulation ./scheduler -seeds $(or $(SEEDS),50000)
	go test -run '^$$' -bench . -benchtime 1x ./scheduler

lint: $(LINT)
	$(LINT) run --build-tags large

$(LINT):
	GOBIN=$(CURDIR)/.tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv .tools/golangci-lint $@

bench: build
	go run ./bench $(BENCH_FLAGS)

# The planner's regret; see docs/placement.md.
bench-plan:
	go build -o bin/gamelan ./cmd/gamelan
	go build -o bin/bench-plan ./bench/plan
	bin/bench-plan $(BENCH_FLAGS)

# Real processes under seeded faults; see docs/faults.md. As root, faults of the network too.
jepsen:
	go run ./jepsen run --seeds $(or $(SEEDS),100) --first $(or $(FIRST),1) --parallel $(or $(PARALLEL),4)

jepsen-stream:
	go run ./jepsen run --workloads stream --seeds $(or $(SEEDS),30) --first $(or $(FIRST),1) --parallel $(or $(PARALLEL),4)

jepsen-planted:
	go run ./jepsen planted --parallel $(or $(PARALLEL),4)

# Archives and their checksums, in dist/. TARGETS='linux/amd64' builds only some.
dist:
	packaging/dist.sh

# A new user's first steps, outside the checkout: from an archive, and from `go install`.
first-run:
	packaging/first-run.sh

# Adds what is newly offered to users to the record in internal/compat.
record:
	go test -count 1 -run Offered ./internal/compat -record
