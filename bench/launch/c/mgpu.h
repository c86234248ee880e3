// The part of libcuasync.so that the benchmarks call, as lowered code declares it.
#ifndef BENCH_MGPU_H
#define BENCH_MGPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void *mgpuModuleLoadJIT(const void *ptx, int level);
void *mgpuModuleGetFunction(void *module, const char *name);
void mgpuLaunchKernel(void *function, intptr_t gx, intptr_t gy, intptr_t gz, intptr_t bx, intptr_t by,
                      intptr_t bz, int32_t shared, void *stream, void **params, void **extra, size_t count);
void *mgpuStreamCreate(void);
void mgpuStreamSynchronize(void *stream);
void mgpuStreamDestroy(void *stream);
void *mgpuMemAlloc(uint64_t bytes, void *stream, bool host_shared);
void mgpuMemFree(void *address, void *stream);
void mgpuMemHostRegister(void *address, uint64_t bytes);
void *cuasyncStreamToken(void *stream);
void mlirAsyncRuntimeAwaitTokenAndExecute(void *token, void *frame, void (*resume)(void *));
void mlirAsyncRuntimeDropRef(void *object, int64_t count);

#endif
