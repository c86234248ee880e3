// The functions of the C interface that this package calls. They are declared here with
// integers for handles, since Go must not hold one as a pointer.

#ifndef CUASYNC_LOWERED_H
#define CUASYNC_LOWERED_H

#include <stdbool.h>
#include <stdint.h>

#include "../../internal/abi/task/task.h"

void mlirAsyncRuntimeDropRef(uintptr_t object, int64_t count);
uintptr_t mlirAsyncRuntimeCreateValue(int64_t bytes);
void *mlirAsyncRuntimeGetValueStorage(uintptr_t value);
void mlirAsyncRuntimeEmplaceValue(uintptr_t value);
void mlirAsyncRuntimeSetValueError(uintptr_t value);

void mgpuSetDefaultDevice(int32_t ordinal);
uintptr_t mgpuStreamCreate(void);
void mgpuStreamDestroy(uintptr_t stream);

void cuasyncContinueOnError(bool go_on);
void __mlir_execution_engine_destroy(void);

// Go cannot read a thread-local variable.
static inline uint32_t current_device(void) { return default_device; }

// From then on, modules are loaded at once.
void lowered_go_has_started(void);

#endif
