# Flags for the command and both shared objects stand here alone; tests build
# through this file too.

GO ?= go
VERSION := $(shell sed -n 's/^.define CUASYNC_VERSION "\(.*\)"/\1/p' include/cuasync.h)

COMMAND := build/bin/cuasync
RUNTIME := build/lib/libcuasync.so
ALIASES := build/lib/libmlir_async_runtime.so build/lib/libmlir_cuda_runtime.so
DRIVER := build/lib/cuasync/libcuda.so.1
VARIANTS := race asan arm64
VARIANT_RUNTIMES := $(VARIANTS:%=build/%/libcuasync.so)

# -trimpath lets checkouts share Go's build cache. The command is a PIE so that
# it reuses the packages compiled for the shared objects.
GO_BUILD := CGO_ENABLED=1 $(GO) build -trimpath

PREFIX ?= /usr/local
PACKAGE = cuasync-$(VERSION)-linux-$(shell $(GO) env GOARCH)

.PHONY: bench build command runtime driver demo test check lint install dist clean FORCE
build: command runtime driver
command: $(COMMAND)
runtime: $(RUNTIME) $(ALIASES)
driver: $(DRIVER)
	@ln -sf $(notdir $(DRIVER)) $(basename $(DRIVER))

$(COMMAND): FORCE
	$(GO_BUILD) -buildmode=pie -ldflags '-w -X main.version=$(VERSION)' -o $@ ./cmd/cuasync

# Go cannot be unloaded, hence nodelete. -Bsymbolic keeps each object on its own
# Go runtime when a process loads both. Go does not track the version script, so
# a newer one removes the object first.
$(RUNTIME) $(VARIANT_RUNTIMES): cmd/libcuasync/exports.map FORCE
$(DRIVER): cmd/libcuda/exports.map FORCE
$(RUNTIME) $(VARIANT_RUNTIMES) $(DRIVER): script = $(filter %.map,$^)
$(RUNTIME) $(VARIANT_RUNTIMES) $(DRIVER):
	@$(if $(filter %.map,$?),rm -f $@)
	$(GO_BUILD) -buildmode=c-shared -o $@ -ldflags "-w -extldflags \"-Wl,-z,nodelete $(LINK_FLAGS) \
	  -Wl,-Bsymbolic -Wl,-soname,$(@F) '-Wl,--version-script=$(CURDIR)/$(script)'\"" ./$(dir $(script))
	@rm -f $(basename $@).h

$(ALIASES): | $(RUNTIME)
	ln -sf $(notdir $(RUNTIME)) $@

demo:
	@echo "building $(COMMAND), $(RUNTIME) and $(DRIVER)"
	@$(MAKE) -s command runtime driver
	@export CUASYNC_BACKEND=cuda; \
	  if ! CUASYNC_BACKEND=auto $(COMMAND) doctor 2>/dev/null | grep -qE '^back end:? +cuda'; then \
	    echo "there is no GPU, so the NVIDIA back end runs over the emulated driver"; \
	    export LD_LIBRARY_PATH="$(CURDIR)/$(dir $(DRIVER))$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}"; \
	  fi; \
	  scripts/setup mlir -- $(COMMAND) run examples/pipeline.mlir && $(COMMAND) doctor | grep -E '^(back end|device 0)'

# test installs the outside tools; check uses those that the environment names.
test:
	scripts/setup clang older cuda sparse python -- $(MAKE) check

check: build $(if $(CUDA_ROOT),check-gorgonia)
	$(GO) test -trimpath -race -timeout 30m ./...

# The tests that run kernels, with every kernel compiled. Those that load thousands of
# one-instruction kernels are left to TestEnginesAgreeOnPrimitives, which batches them.
COMPILED ?= $(addprefix ./internal/kernel/,simt access space isa/...) ./internal/driver/emu .
.PHONY: check-compiler
check-compiler: build
	CUASYNC_ENGINE=compiler scripts/setup clang older cuda -- \
	  $(GO) test -trimpath -timeout 30m -skip 'Ptxas|Spelling|Shortcuts|LesserProcessors|EnginesAgree' $(COMPILED)

# The C interface's short tests, on a library built with the race detector, with
# AddressSanitizer, and for arm64. That one needs Debian's cross compiler and qemu-user.
build/race/libcuasync.so: GO_BUILD += -race
# The race detector has shadow memory only for Go data at a low address.
build/race/libcuasync.so: LINK_FLAGS := -Wl,-Ttext-segment=0x4000000
build/asan/libcuasync.so: GO_BUILD += -asan
build/arm64/libcuasync.so: GO_BUILD := GOARCH=arm64 CC=aarch64-linux-gnu-gcc $(GO_BUILD)
check-arm64: SKIP := -skip '/driver'

.PHONY: check-variants $(VARIANTS:%=check-%)
check-variants: $(VARIANTS:%=check-%)
$(VARIANTS:%=check-%): check-%: build/%/libcuasync.so
	$(GO) test -trimpath -short -count=1 $(SKIP) $(FLAGS) ./internal/abi -variant $*

# gorgonia/cu includes cuda.h, and links -lcuda: here that is the emulated driver.
# Go's test cache does not see the driver change, hence -count.
.PHONY: test-gorgonia check-gorgonia
test-gorgonia:
	scripts/setup cuda -- $(MAKE) check-gorgonia

check-gorgonia: driver
	C_INCLUDE_PATH="$(CUDA_ROOT)/targets/$(shell uname -m)-linux/include" LIBRARY_PATH="$(CURDIR)/$(dir $(DRIVER))" \
	  LD_LIBRARY_PATH="$(CURDIR)/$(dir $(DRIVER))" $(GO) test -trimpath -race -count=1 -tags gorgonia ./cuda/gorgonia

# Triton, cuda.core, numba-cuda and PyCUDA over the emulated driver.
.PHONY: test-clients
test-clients: driver
	scripts/setup clients -- internal/test/clients/run

lint:
	scripts/setup cuda lint python -- scripts/lint

bench: command runtime build/peers/tbb build/peers/openmp
	scripts/setup peers -- $(GO) run ./bench/async $(FLAGS)

build/peers/tbb: PEER_FLAGS := -ltbb
build/peers/openmp: PEER_FLAGS := -fopenmp
build/peers/%: bench/async/peers/%.cpp bench/async/peers/graphs.h
	@mkdir -p $(@D)
	scripts/setup peers -- sh -c '"$$LLVM/bin/clang++" -std=c++17 -O3 -march=native $< $(PEER_FLAGS) -o $@'

.PHONY: bench-emulator
bench-emulator: driver
	$(if $(KERNELS),,$(GO) run ./bench/emulator $(FLAGS))
	scripts/setup clang cuda pocl -- bench/emulator/pocl/compare $(dir $(DRIVER)) $(KERNELS)

include bench/launch.mk

install: build
	scripts/install "$(DESTDIR)$(PREFIX)" $(VERSION)

dist: build
	rm -rf build/dist
	scripts/install build/dist/$(PACKAGE) $(VERSION)
	tar -C build/dist --owner=0 --group=0 --sort=name -czf build/dist/$(PACKAGE).tar.gz $(PACKAGE)
	rm -r build/dist/$(PACKAGE)

clean:
	rm -rf build
