# The launch benchmarks and the GPU kit; the top Makefile includes this file.
# LIBEXEC needs only Go and a C compiler, and is installed. EXTRAS needs MLIR or
# cuda.h, and goes into the kit alone.

LIBEXEC := build/libexec/cuasync
EXTRAS := build/libexec/cuasync-extras
KIT := build/gpu-kit
KIT_MEBIBYTES := 40

BENCH_C := bench/launch/c
BENCH_CC := $(CC) -O2 -Wall -pthread
BENCH_HEADERS := $(wildcard $(BENCH_C)/*.h) internal/driver/nvidia/libcuda.h bench/internal/worker/kernels.ptx
WORKER_C := $(BENCH_C)/common.c $(BENCH_C)/worker.c
# A PIE reuses the packages compiled for the shared objects.
BENCH_GO := $(GO_BUILD) -buildmode=pie -ldflags '-s -w -X main.version=$(VERSION)'
# Every program lies two folders below the top.
FIND_RUNTIME := -Wl,-rpath,$$ORIGIN/../../lib

.PHONY: bench-tools bench-extras bench-launch gpu-kit kit-folder check-kit
build: bench-tools
bench-tools: $(addprefix $(LIBEXEC)/,bench launch-go launch-c launch-abi libcuda.so.1)
bench-extras: $(EXTRAS)/launch-mlir22 $(if $(LLVM19),$(EXTRAS)/launch-mlir19) $(if $(CUDA_ROOT),$(EXTRAS)/launch-gorgonia)

bench-launch: bench-tools
	@scripts/setup mlir cuda -- $(MAKE) --no-print-directory bench-extras
	@$(LIBEXEC)/bench --on empty $(FLAGS)

$(LIBEXEC) $(EXTRAS):
	mkdir -p $@

$(LIBEXEC)/bench: FORCE
	$(BENCH_GO) -o $@ ./bench/launch

$(LIBEXEC)/launch-go: FORCE
	$(BENCH_GO) -o $@ ./bench/launch/goapi

$(LIBEXEC)/libcuda.so.1: $(wildcard bench/launch/empty/*) internal/driver/nvidia/libcuda.h | $(LIBEXEC)
	$(BENCH_CC) -shared -fPIC -Wl,-Bsymbolic,-soname,$(@F) -o $@ $(filter %.c,$^)

$(LIBEXEC)/launch-c: $(BENCH_C)/baselines.c $(WORKER_C) | $(LIBEXEC)
$(EXTRAS)/probes: $(BENCH_C)/probes.c $(BENCH_C)/common.c | $(EXTRAS)
$(LIBEXEC)/launch-c $(EXTRAS)/probes: $(BENCH_C)/driver.c $(BENCH_HEADERS)
	$(BENCH_CC) -o $@ $(filter %.c,$^) -ldl

$(LIBEXEC)/launch-abi: $(BENCH_C)/abi.c $(BENCH_C)/mgpu_job.c $(WORKER_C) $(BENCH_HEADERS) | $(LIBEXEC) $(RUNTIME)
	$(BENCH_CC) -o $@ $(filter %.c,$^) $(RUNTIME) '$(FIND_RUNTIME)' -ldl

$(EXTRAS)/launch-mlir19: export LLVM := $(LLVM19)
$(EXTRAS)/launch-mlir22 $(EXTRAS)/launch-mlir19: bench/launch/launch.mlir $(BENCH_C)/lowered.c $(BENCH_C)/mgpu_job.c \
		$(WORKER_C) $(BENCH_HEADERS) $(COMMAND) | $(EXTRAS) $(RUNTIME)
	CC='$(BENCH_CC) $(FIND_RUNTIME)' $(COMMAND) build $< -o $@ $(addprefix --link ,$(filter %.c,$^))

# It links against the toolkit's stub, and binds lazily to whichever driver it meets.
$(EXTRAS)/launch-gorgonia: toolkit = $(CUDA_ROOT)/targets/$(shell uname -m)-linux
$(EXTRAS)/launch-gorgonia: FORCE
	CGO_CFLAGS='-O2 -g -w "-I$(toolkit)/include"' CGO_LDFLAGS='-O2 -g "-L$(toolkit)/lib/stubs"' $(GO_BUILD) \
	  -tags gorgonia -ldflags '-s -w -extldflags=-Wl,-z,lazy' -o $@ ./bench/launch/gorgonia

$(EXTRAS)/kit: FORCE
	$(BENCH_GO) -o $@ ./bench/kit

# From these folders of testdata, the kit takes the programs that succeed when compiled and run over a driver.
KIT_FOLDERS := async gpu handles nvgpu sparse
KIT_SOURCES = $(shell grep -LE 'UNSUPPORTED:.*(driver|compiled)|RUN:.*\b(not|env) ' \
	$(wildcard $(foreach folder,$(KIT_FOLDERS),testdata/$(folder)/*.mlir)) </dev/null)
KIT_PROGRAMS = $(KIT_SOURCES:testdata/%.mlir=programs/%) programs/examples/graph \
	$(patsubst bench/%.mlir,programs/%,$(wildcard bench/workloads/*.mlir))

define compile-for-kit
	@install -D -m 644 $< $@.mlir
	CC='$(CC) -O2 -s $(FIND_RUNTIME)' $(COMMAND) build $< -o $@ --link bench/kit/files/support.c
endef
build/programs/workloads/%: bench/workloads/%.mlir bench/kit/files/support.c $(COMMAND) | $(RUNTIME)
	$(compile-for-kit)
build/programs/examples/%: examples/%.mlir bench/kit/files/support.c $(COMMAND) | $(RUNTIME)
	$(compile-for-kit)
build/programs/%: testdata/%.mlir bench/kit/files/support.c $(COMMAND) | $(RUNTIME)
	$(compile-for-kit)

gpu-kit:
	scripts/setup mlir older cuda -- $(MAKE) --no-print-directory kit-folder

kit-folder: runtime driver bench-tools bench-extras $(addprefix $(EXTRAS)/,kit probes) $(addprefix build/,$(KIT_PROGRAMS))
	rm -rf $(KIT)
	install -D -t $(KIT) bench/kit/files/run
	install -m 644 -t $(KIT) LICENSE docs/gpu-box.md
	install -D -s -t $(KIT)/lib $(RUNTIME)
	install -D -s -t $(KIT)/lib/cuasync $(DRIVER)
	@cd build && cp --parents -r -t ../$(KIT) libexec $(KIT_PROGRAMS) $(addsuffix .mlir,$(KIT_PROGRAMS))
	rm $(KIT)/libexec/cuasync/bench
	install -t $(KIT)/libexec/cuasync-extras bench/kit/files/cuda.test
	install -t $(KIT)/libexec/cuasync bench/kit/files/launch-go
	@size=$$(du -sm --apparent-size $(KIT) | cut -f1); echo "$(KIT): $$size MiB; copy it to a GPU box and start its script, run"; \
	  [ $$size -lt $(KIT_MEBIBYTES) ] || { echo "the kit must stay under $(KIT_MEBIBYTES) MiB"; exit 1; }

check-kit: gpu-kit
	CUASYNC_TEST_KIT="$(CURDIR)/$(KIT)" $(GO) test -trimpath -count=1 -timeout 30m ./bench/kit
