/* The C interface of libcuasync.so: MLIR's async runtime, MLIR's CUDA wrappers,
 * and two functions that join them. The library exports what is declared here,
 * and nothing else.
 *
 * Any thread may call any function. No function returns a status: a failure prints
 * its cause and ends the process, unless a token delivers it or
 * CUASYNC_ON_ERROR=continue is set. */
#ifndef CUASYNC_H
#define CUASYNC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CUASYNC_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif

/* These are handles, not addresses, and not the CUDA driver's own handles. */
typedef struct AsyncToken AsyncToken;
typedef struct AsyncValue AsyncValue;
typedef struct AsyncGroup AsyncGroup;
typedef struct CuasyncStream CuasyncStream;
typedef struct CuasyncEvent CuasyncEvent;
typedef struct CuasyncModule CuasyncModule;
typedef struct CuasyncFunction CuasyncFunction;

/* ---- Tokens over streams ---- */

/* Returns a token that is ready when the stream's work so far is done, and failed
 * if that work fails. The caller owns one reference. */
AsyncToken *cuasyncStreamToken(CuasyncStream *stream);

/* Makes later work on the stream wait for the token. It does not block, and takes
 * no reference from the caller. */
void cuasyncStreamWaitToken(CuasyncStream *stream, AsyncToken *token);

/* ---- Threads ---- */

/* A task that waits gives up its thread, and may go on on another. Between these two
 * calls it keeps its thread instead, for code that depends on thread-local state.
 * Pairs may nest. */
void cuasyncLockThread(void);
void cuasyncUnlockThread(void);

/* ---- MLIR's async runtime ---- */

/* Count references to a token, value or group. The last drop frees it. */
void mlirAsyncRuntimeAddRef(void *object, int64_t count);
void mlirAsyncRuntimeDropRef(void *object, int64_t count);

/* A token or value starts with two references, and completing it drops one. A group
 * starts with one, and is ready once `size` members are added and complete. */
AsyncToken *mlirAsyncRuntimeCreateToken(void);
AsyncValue *mlirAsyncRuntimeCreateValue(int64_t bytes);
AsyncGroup *mlirAsyncRuntimeCreateGroup(int64_t size);

/* Returns the member's rank, from 0. Neither argument loses a reference. */
int64_t mlirAsyncRuntimeAddTokenToGroup(AsyncToken *token, AsyncGroup *group);

/* Returns the value's zeroed storage. Write it before completing the value. */
void *mlirAsyncRuntimeGetValueStorage(AsyncValue *value);

/* Complete an object, once, with success or with an error. */
void mlirAsyncRuntimeEmplaceToken(AsyncToken *token);
void mlirAsyncRuntimeEmplaceValue(AsyncValue *value);
void mlirAsyncRuntimeSetTokenError(AsyncToken *token);
void mlirAsyncRuntimeSetValueError(AsyncValue *value);

bool mlirAsyncRuntimeIsTokenError(AsyncToken *token);
bool mlirAsyncRuntimeIsValueError(AsyncValue *value);
bool mlirAsyncRuntimeIsGroupError(AsyncGroup *group);

/* Wait until the object is complete. A task holds no thread meanwhile. */
void mlirAsyncRuntimeAwaitToken(AsyncToken *token);
void mlirAsyncRuntimeAwaitValue(AsyncValue *value);
void mlirAsyncRuntimeAwaitAllInGroup(AsyncGroup *group);

/* Queue resume(frame) on a worker: now, or once the object is complete. */
typedef void (*CuasyncResume)(void *frame);
void mlirAsyncRuntimeExecute(void *frame, CuasyncResume resume);
void mlirAsyncRuntimeAwaitTokenAndExecute(AsyncToken *token, void *frame, CuasyncResume resume);
void mlirAsyncRuntimeAwaitValueAndExecute(AsyncValue *value, void *frame, CuasyncResume resume);
void mlirAsyncRuntimeAwaitAllInGroupAndExecute(AsyncGroup *group, void *frame, CuasyncResume resume);

int64_t mlirAsyncRuntimGetNumWorkerThreads(void); /* MLIR spells it so */
void mlirAsyncRuntimePrintCurrentThreadId(void);

/* ---- MLIR's CUDA wrappers ---- */

/* Selects the device for the calling task or thread. A new task starts with device 0. */
void mgpuSetDefaultDevice(int32_t ordinal);

/* Load a fatbin or cubin, or PTX text that ends in NUL. Callers newer than MLIR 22
 * give mgpuModuleLoadJIT a third argument, which is ignored. */
CuasyncModule *mgpuModuleLoad(const void *image, size_t bytes);
CuasyncModule *mgpuModuleLoadJIT(const void *ptx, int optLevel);
void mgpuModuleUnload(CuasyncModule *module);
CuasyncFunction *mgpuModuleGetFunction(CuasyncModule *module, const char *name);

/* Queue a kernel. `params` points to each argument, and they are copied before the
 * call returns. Note the different orders of cluster and grid. */
void mgpuLaunchKernel(CuasyncFunction *function,
                      intptr_t gridX, intptr_t gridY, intptr_t gridZ,
                      intptr_t blockX, intptr_t blockY, intptr_t blockZ,
                      int32_t sharedBytes, CuasyncStream *stream, void **params, void **extra, size_t count);
void mgpuLaunchClusterKernel(CuasyncFunction *function,
                             intptr_t clusterX, intptr_t clusterY, intptr_t clusterZ,
                             intptr_t gridX, intptr_t gridY, intptr_t gridZ,
                             intptr_t blockX, intptr_t blockY, intptr_t blockZ,
                             int32_t sharedBytes, CuasyncStream *stream, void **params, void **extra);
void mgpuLaunchKernelCooperative(CuasyncFunction *function,
                                 intptr_t gridX, intptr_t gridY, intptr_t gridZ,
                                 intptr_t clusterX, intptr_t clusterY, intptr_t clusterZ, /* 0 for none */
                                 intptr_t blockX, intptr_t blockY, intptr_t blockZ,
                                 int32_t sharedBytes, CuasyncStream *stream, void **params, void **extra);

/* Destroying a busy stream or event returns at once, and the work still completes. */
CuasyncStream *mgpuStreamCreate(void);
void mgpuStreamDestroy(CuasyncStream *stream);
void mgpuStreamSynchronize(CuasyncStream *stream);
void mgpuStreamWaitEvent(CuasyncStream *stream, CuasyncEvent *event);

CuasyncEvent *mgpuEventCreate(void);
void mgpuEventDestroy(CuasyncEvent *event);
void mgpuEventSynchronize(CuasyncEvent *event);
void mgpuEventRecord(CuasyncEvent *event, CuasyncStream *stream);

/* `hostShared` asks for managed memory, which the host may use too. */
void *mgpuMemAlloc(uint64_t bytes, CuasyncStream *stream, bool hostShared);
void mgpuMemFree(void *memory, CuasyncStream *stream);

/* The addresses decide a copy's direction. Fills count elements, not bytes. */
void mgpuMemcpy(void *destination, const void *source, size_t bytes, CuasyncStream *stream);
void mgpuMemset32(void *destination, uint32_t value, size_t count, CuasyncStream *stream);
void mgpuMemset16(void *destination, uint16_t value, size_t count, CuasyncStream *stream);

/* Let kernels use host memory. `memref` points to a ranked memref descriptor. */
void mgpuMemHostRegister(void *memory, uint64_t bytes);
void mgpuMemHostUnregister(void *memory);
void mgpuMemHostRegisterMemRef(int64_t rank, void *memref, int64_t elementBytes);
void mgpuMemHostUnregisterMemRef(int64_t rank, void *memref, int64_t elementBytes);

/* The arguments, with their enumerations, are those of cuTensorMapEncodeTiled. The
 * second form returns a map in device memory, which the runtime owns. */
void mgpuTensorMapEncodeTiled(void *map, int type, uint32_t rank, void *base,
                              const uint64_t *dimensions, const uint64_t *strides,
                              const uint32_t *box, const uint32_t *steps,
                              int interleave, int swizzle, int l2Promotion, int outOfBoundsFill);
void *mgpuTensorMapEncodeTiledMemref(int64_t rank, void *memref, int type,
                                     int interleave, int swizzle, int l2Promotion, int outOfBoundsFill,
                                     const int64_t *box);

/* ---- Hooks that MLIR's runners call ---- */

/* Destroying waits for queued tasks. The pairs may be called many times. */
void __mlir_execution_engine_init(void *symbols);
void __mlir_execution_engine_destroy(void);
void __mlir_runner_init(void *symbols);
void __mlir_runner_destroy(void);

#ifdef __cplusplus
}
#endif

#endif
