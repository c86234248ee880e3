# Flags for the command and both shared objects stand here alone; tests build
# through this file too.

GO ?= go
VERSION := $(shell sed -n 's/^.define CUASYNC_VERSION "\(.*\)"/\1/p' include/cuasync.h)

COMMAND := build/bin/cuasync
RUNTIME := build/lib/libcuasync.so
ALIASES := build/lib/libmlir_async_runtime.so build/lib/libmlir_cuda_runtime.so
DRIVER := build/lib/cuasync/libcuda.so.1

# -trimpath lets checkouts share Go's build cache. The command is a PIE so that
# it reuses the packages compiled for the shared objects.
GO_BUILD := CGO_ENABLED=1 $(GO) build -trimpath

.PHONY: build command runtime driver clean FORCE
build: command runtime driver
command: $(COMMAND)
runtime: $(RUNTIME) $(ALIASES)
driver: $(DRIVER)

$(COMMAND): FORCE
	$(GO_BUILD) -buildmode=pie -ldflags '-w -X main.version=$(VERSION)' -o $@ ./cmd/cuasync

# Go cannot be unloaded, hence nodelete. -Bsymbolic keeps each object on its own
# Go runtime when a process loads both. Go does not track the version script, so
# a newer one removes the object first.
$(RUNTIME): cmd/libcuasync/exports.map FORCE
$(DRIVER): cmd/libcuda/exports.map FORCE
$(RUNTIME) $(DRIVER): script = $(filter %.map,$^)
$(RUNTIME) $(DRIVER):
	@$(if $(filter %.map,$?),rm -f $@)
	$(GO_BUILD) -buildmode=c-shared -o $@ -ldflags "-w -extldflags \"-Wl,-z,nodelete \
	  -Wl,-Bsymbolic -Wl,-soname,$(@F) '-Wl,--version-script=$(CURDIR)/$(script)'\"" ./$(dir $(script))
	@rm -f $(basename $@).h

$(ALIASES): | $(RUNTIME)
	ln -sf $(notdir $(RUNTIME)) $@

clean:
	rm -rf build
