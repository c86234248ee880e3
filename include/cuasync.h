/* The C interface of libcuasync.so: MLIR's async runtime, MLIR's CUDA wrappers,
 * and functions of its own that join them, replay graphs and recover from errors. The
 * library exports what is declared here, and nothing else.
 *
 * Any thread may call any function. A failure prints its cause and ends the process, unless
 * it fails a token from cuasyncStreamToken or the program has called cuasyncContinueOnError.
 *
 * A task is a call of `resume` that mlirAsyncRuntimeExecute or one of its siblings has
 * queued. A worker is one of the runtime's threads, which run tasks. */
#ifndef CUASYNC_H
#define CUASYNC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CUASYNC_VERSION "0.2.0"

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
typedef struct CuasyncGraph CuasyncGraph;
typedef struct CuasyncMatrix CuasyncMatrix;
typedef struct CuasyncSpGEMM CuasyncSpGEMM;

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

/* ---- Graphs ---- */

/* Between these two, launches, copies, fills and sparse products are recorded instead of
 * run: those of the stream, and of every stream that comes to wait for it. Any of those
 * streams may end the capture. Waiting for one on the host, or allocating or freeing on
 * one, is an error, after which the graph is null. */
void cuasyncBeginCapture(CuasyncStream *stream);
CuasyncGraph *cuasyncEndCapture(CuasyncStream *stream);

/* Queues the recorded work, whose memory and modules must still be there. Destroying a
 * graph returns at once, and its launches still run. */
void cuasyncLaunchGraph(CuasyncGraph *graph, CuasyncStream *stream);
void cuasyncDestroyGraph(CuasyncGraph *graph);

/* ---- Going on after an error ---- */

/* Chooses whether the whole process goes on after an error, whatever CUASYNC_ON_ERROR says.
 * A call that fails then does nothing, and returns null if it returns anything. */
void cuasyncContinueOnError(bool goOn);

/* Takes the first error since the last call, and returns whether there was one. Its text
 * is cut to `size` bytes, including the NUL. This does not wait for the device, so a kernel's
 * fault shows only after a synchronize or another wait for that kernel. */
bool cuasyncTakeError(char *text, size_t size);

/* Waits for the devices, and makes those that have faulted usable again. It returns false
 * if it cannot. Their modules, functions, streams and events stay valid; their memory,
 * registrations and graphs do not. Call it while no other thread is giving them work. */
bool cuasyncReset(void);

/* ---- Coroutine frames ---- */

/* A faster aligned_alloc and free for frames, which one thread often allocates and
 * another frees. `cuasync run` and `cuasync build` use them. */
void *cuasyncAllocateFrame(size_t alignment, size_t size);
void cuasyncFreeFrame(void *frame);

/* ---- Values that own a buffer ---- */

/* Says that a value holds the descriptor of a ranked memref from malloc. The runtime frees
 * its allocated pointer with the value. `cuasync` lowers a tensor in a value this way. */
void cuasyncFreeMemrefWithValue(void *value);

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

/* Say whether the object has failed so far. They do not wait. */
bool mlirAsyncRuntimeIsTokenError(AsyncToken *token);
bool mlirAsyncRuntimeIsValueError(AsyncValue *value);
bool mlirAsyncRuntimeIsGroupError(AsyncGroup *group);

/* Wait until the object is complete. A task holds no thread meanwhile; any other caller blocks. */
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

/* Destroying a busy stream or event returns at once, and the work still completes.
 * Any function that takes a stream also takes 0, 1 or 2 for the driver's default streams and,
 * on the cuda back end, a CUstream. Those stay the caller's, and are never destroyed. */
CuasyncStream *mgpuStreamCreate(void);
void mgpuStreamDestroy(CuasyncStream *stream);
void mgpuStreamSynchronize(CuasyncStream *stream);
void mgpuStreamWaitEvent(CuasyncStream *stream, CuasyncEvent *event);

CuasyncEvent *mgpuEventCreate(void);
void mgpuEventDestroy(CuasyncEvent *event);
void mgpuEventSynchronize(CuasyncEvent *event);
void mgpuEventRecord(CuasyncEvent *event, CuasyncStream *stream);

/* `hostShared` asks for managed memory, which the host may use too. A free waits for all
 * work so far if the program has other managed, registered or pinned memory, or if other code
 * in the process uses the CUDA driver. */
void *mgpuMemAlloc(uint64_t bytes, CuasyncStream *stream, bool hostShared);
void mgpuMemFree(void *memory, CuasyncStream *stream);

/* The addresses decide a copy's direction. A copy from or to pageable memory, or from host
 * to host, waits for the stream's earlier work. Fills count elements, not bytes. */
void mgpuMemcpy(void *destination, const void *source, size_t bytes, CuasyncStream *stream);
void mgpuMemset32(void *destination, uint32_t value, size_t count, CuasyncStream *stream);
void mgpuMemset16(void *destination, uint16_t value, size_t count, CuasyncStream *stream);

/* Let kernels use host memory. `memref` points to a ranked memref descriptor. Unregistering
 * waits for all work so far, and must come before the memory is freed. */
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

/* ---- MLIR's wrappers for cuSPARSE and cuSPARSELt ---- */

/* These open a library early. A product opens its own if need be. */
void mgpuCreateSparseEnv(void);
void mgpuDestroySparseEnv(void);
void mgpuCreateSparseLtEnv(void);
void mgpuDestroySparseLtEnv(void);

/* Describe arrays in device memory. `type` is a cudaDataType_t, and the other types are
 * cusparseIndexType_t. A description may be destroyed while its products are queued. */
CuasyncMatrix *mgpuCreateDnVec(intptr_t size, void *values, int32_t type, CuasyncStream *stream);
CuasyncMatrix *mgpuCreateDnMat(intptr_t rows, intptr_t columns, void *values, int32_t type, CuasyncStream *stream);
CuasyncMatrix *mgpuCreateCoo(intptr_t rows, intptr_t columns, intptr_t entries,
                             void *rowIndices, void *columnIndices, void *values,
                             int32_t indexType, int32_t type, CuasyncStream *stream);
CuasyncMatrix *mgpuCreateCooAoS(intptr_t rows, intptr_t columns, intptr_t entries, void *indices, void *values,
                                int32_t indexType, int32_t type, CuasyncStream *stream);
CuasyncMatrix *mgpuCreateCsr(intptr_t rows, intptr_t columns, intptr_t entries,
                             void *rowPositions, void *columnIndices, void *values,
                             int32_t positionType, int32_t indexType, int32_t type, CuasyncStream *stream);
CuasyncMatrix *mgpuCreateCsc(intptr_t rows, intptr_t columns, intptr_t entries,
                             void *columnPositions, void *rowIndices, void *values,
                             int32_t positionType, int32_t indexType, int32_t type, CuasyncStream *stream);
CuasyncMatrix *mgpuCreateBsr(intptr_t blockRows, intptr_t blockColumns, intptr_t blocks,
                             intptr_t blockHeight, intptr_t blockWidth,
                             void *rowPositions, void *columnIndices, void *values,
                             int32_t positionType, int32_t indexType, int32_t type, CuasyncStream *stream);
void mgpuDestroyDnVec(CuasyncMatrix *vector, CuasyncStream *stream);
void mgpuDestroyDnMat(CuasyncMatrix *matrix, CuasyncStream *stream);
void mgpuDestroySpMat(CuasyncMatrix *matrix, CuasyncStream *stream);
void mgpuSpMatGetSize(CuasyncMatrix *matrix, int64_t *rows, int64_t *columns, int64_t *entries, CuasyncStream *stream);
void mgpuSetCsrPointers(CuasyncMatrix *matrix, void *rowPositions, void *columnIndices, void *values, CuasyncStream *stream);

/* Queue c += a * b. A mode is a cusparseOperation_t. The sparse operand is a, or in SDDMM c. */
intptr_t mgpuSpMVBufferSize(int32_t modeA, CuasyncMatrix *a, CuasyncMatrix *b, CuasyncMatrix *c,
                            int32_t computeType, CuasyncStream *stream);
void mgpuSpMV(int32_t modeA, CuasyncMatrix *a, CuasyncMatrix *b, CuasyncMatrix *c,
              int32_t computeType, void *buffer, CuasyncStream *stream);
intptr_t mgpuSpMMBufferSize(int32_t modeA, int32_t modeB, CuasyncMatrix *a, CuasyncMatrix *b, CuasyncMatrix *c,
                            int32_t computeType, CuasyncStream *stream);
void mgpuSpMM(int32_t modeA, int32_t modeB, CuasyncMatrix *a, CuasyncMatrix *b, CuasyncMatrix *c,
              int32_t computeType, void *buffer, CuasyncStream *stream);
intptr_t mgpuSDDMMBufferSize(int32_t modeA, int32_t modeB, CuasyncMatrix *a, CuasyncMatrix *b, CuasyncMatrix *c,
                             int32_t computeType, CuasyncStream *stream);
void mgpuSDDMM(int32_t modeA, int32_t modeB, CuasyncMatrix *a, CuasyncMatrix *b, CuasyncMatrix *c,
               int32_t computeType, void *buffer, CuasyncStream *stream);

/* c = a * b, all sparse, in three steps that each wait for the stream. Call each of the first
 * two without a buffer to learn its size, and then with one. c then has its number of entries. */
CuasyncSpGEMM *mgpuSpGEMMCreateDescr(CuasyncStream *stream);
void mgpuSpGEMMDestroyDescr(CuasyncSpGEMM *steps, CuasyncStream *stream);
intptr_t mgpuSpGEMMWorkEstimation(CuasyncSpGEMM *steps, int32_t modeA, int32_t modeB,
                                  CuasyncMatrix *a, CuasyncMatrix *b, CuasyncMatrix *c, int32_t computeType,
                                  intptr_t bufferBytes, void *buffer, CuasyncStream *stream);
intptr_t mgpuSpGEMMCompute(CuasyncSpGEMM *steps, int32_t modeA, int32_t modeB,
                           CuasyncMatrix *a, CuasyncMatrix *b, CuasyncMatrix *c, int32_t computeType,
                           intptr_t bufferBytes, void *buffer, CuasyncStream *stream);
void mgpuSpGEMMCopy(CuasyncSpGEMM *steps, int32_t modeA, int32_t modeB,
                    CuasyncMatrix *a, CuasyncMatrix *b, CuasyncMatrix *c, int32_t computeType, CuasyncStream *stream);

/* c += a * b, where a is 2:4 sparse. The caller provides each description's storage: 11,032
 * bytes for a dense matrix and 44,104 for a sparse one. Asking for the three buffers' sizes
 * also queues the pruning of a, if `prune` is not 0. The compute type is 0 (f16) or 1 (i32). */
void mgpuCreateCuSparseLtDnMat(void *matrix, intptr_t rows, intptr_t columns, void *values, int32_t type, CuasyncStream *stream);
void mgpuCusparseLtCreate2To4SpMat(void *matrix, intptr_t rows, intptr_t columns, void *values, int32_t type, CuasyncStream *stream);
void mgpuDestroyCuSparseLtDnMat(void *matrix, CuasyncStream *stream);
void mgpuDestroyCuSparseLtSpMat(void *matrix, CuasyncStream *stream);
void mgpuCuSparseLtSpMMBufferSize(size_t bytes[3], int32_t modeA, int32_t modeB, void *a, void *b, void *c,
                                  int32_t computeType, int32_t prune, CuasyncStream *stream);
void mgpuCuSparseLtSpMM(void *a, void *b, void *c, void *workspace, void *compressed, void *compressionBuffer,
                        CuasyncStream *stream);

/* ---- Hooks that MLIR's runners call ---- */

/* Each destroy function waits for the queued tasks and the devices' work. The library stays
 * usable afterwards, so the pairs may be called many times. */
void __mlir_execution_engine_init(void *symbols);
void __mlir_execution_engine_destroy(void);
void __mlir_runner_init(void *symbols);
void __mlir_runner_destroy(void);

#ifdef __cplusplus
}
#endif

#endif
