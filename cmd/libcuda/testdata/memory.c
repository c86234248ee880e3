// Pools, fills of rows, and questions about addresses.

#include "harness.h"

static cuuint64_t pool_has(CUmemoryPool pool, CUmemPool_attribute which) {
  cuuint64_t value;
  OK(cuMemPoolGetAttribute(pool, which, &value));
  return value;
}

static CUmemoryPool new_pool(CUmemLocationType type, int id, size_t limit) {
  CUmemoryPool pool;
  OK(cuMemPoolCreate(&pool, &(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED, .location = {type, id}, .maxSize = limit}));
  return pool;
}

static void pools(void) {
  CUmemoryPool standard, got;
  CUdeviceptr p, q;
  start();
  OK(cuDeviceGetDefaultMemPool(&standard, 0));
  FAILS(cuMemPoolDestroy(standard), INVALID_VALUE);
  CUmemoryPool pool = new_pool(CU_MEM_LOCATION_TYPE_DEVICE, 0, 4 << 20);
  FAILS(cuDeviceSetMemPool(1, pool), INVALID_VALUE);
  OK(cuDeviceSetMemPool(0, pool));
  OK(cuMemAllocAsync(&p, 3 << 20, NULL));
  FAILS(cuMemAllocAsync(&q, 2 << 20, NULL), OUT_OF_MEMORY);
  OK(cuPointerGetAttribute(&got, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, p));
  CHECK(got == pool && pool_has(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT) == 3 << 20);
  OK(cuMemFree(p));
  OK(cuMemAllocAsync(&q, 2 << 20, NULL));
  CHECK(pool_has(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH) == 3 << 20);
  OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &(cuuint64_t){0}));
  CHECK(pool_has(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH) == 2 << 20);
  OK(cuMemPoolDestroy(pool));
  OK(cuDeviceGetMemPool(&got, 0));
  CHECK(got == standard);
  OK(cuMemsetD32(q, 7, words));
  CHECK(last_word(q) == 7);
  OK(cuMemFreeAsync(q, NULL));

  OK(cuMemAllocFromPoolAsync(&p, bytes, new_pool(CU_MEM_LOCATION_TYPE_HOST_NUMA, 0, 0), NULL));
  OK(cuMemsetD32(p, 8, words));
  CHECK(*(unsigned *)p == 8);
  OK(cuMemFreeAsync(p, NULL));
}

// The notes on cuCtxDestroy and cudaDeviceReset say that they leave a pool's allocations alone.
static void pool_outlives_contexts(void) {
  CUcontext brief;
  CUdeviceptr p;
  start();
  OK(cuCtxCreate(&brief, 0, 0));
  OK(cuMemAllocAsync(&p, bytes, NULL));
  OK(cuMemsetD32(p, 9, words));
  OK(cuCtxDestroy(brief));
  OK(add(p, p, 1, NULL));
  CHECK(last_word(p) == 10);
  OK(cuDevicePrimaryCtxReset(0));
  CHECK(last_word(p) == 10);
  OK(cuMemFree(p));
}

static void pool_access(void) {
  CUdeviceptr p;
  CUmemAccess_flags flags;
  start();
  CUmemoryPool pool = new_pool(CU_MEM_LOCATION_TYPE_DEVICE, 1, 0);
  CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  OK(cuMemAllocFromPoolAsync(&p, bytes, pool, NULL));
  OK(cuMemPoolSetAccess(pool, &access, 1));
  OK(cuMemPoolGetAccess(&flags, pool, &access.location));
  CHECK(flags == access.flags);
  OK(add(p, filled(1), 1, NULL));
  CHECK(last_word(p) == 2);
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_NONE;
  OK(cuMemPoolSetAccess(pool, &access, 1));
  OK(add(p, p, 1, NULL));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void pool_use_after_free(void) {
  CUdeviceptr p;
  start();
  CUdeviceptr source = filled(1);
  OK(cuMemAllocAsync(&p, bytes, NULL));
  OK(cuMemFreeAsync(p, NULL));
  OK(add(p, source, 1, NULL));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static CUresult free_on_another_stream(int ordered) {
  CUdeviceptr p, source = filled(1);
  CUstream user, freer;
  CUevent used;
  OK(cuStreamCreate(&user, CU_STREAM_NON_BLOCKING));
  OK(cuStreamCreate(&freer, CU_STREAM_NON_BLOCKING));
  OK(cuEventCreate(&used, 0));
  OK(cuMemAllocAsync(&p, bytes, user));
  OK(add(p, source, 1, user));
  OK(cuEventRecord(used, user));
  if (ordered) OK(cuStreamWaitEvent(freer, used, 0));
  cuMemFreeAsync(p, freer);
  return cuCtxSynchronize();
}

static void pool_free_race(void) {
  start();
  OK(free_on_another_stream(1));
  FAILS(free_on_another_stream(0), LAUNCH_FAILED);
}

static void rows(void) {
  char text[13] = "", piece[4] = "";
  CUarray array;
  start();
  CUdeviceptr p = filled(0x2e2e2e2e);
  OK(cuMemsetD2D8(p + 1, 4, 'a', 2, 2));
  OK(cuMemsetD2D16Async(p + 6, 4, 0x6362, 1, 2, NULL));
  FAILS(cuMemsetD2D32(p, 4, 0, 2, 2), INVALID_VALUE);
  OK(cuMemcpyDtoH(text, p, 12));
  CHECK(!strcmp(text, ".aa..abc..bc"));

  OK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){8, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1}));
  OK(cuMemcpyDtoA(array, 0, p, 8));
  OK(cuMemcpyHtoA(array, 4, "x", 1));
  OK(cuMemcpyAtoH(piece, array, 4, 3));
  CHECK(!strcmp(piece, "xab"));
  FAILS(cuMemcpyAtoH(piece, array, 6, 3), INVALID_VALUE);
}

static void pointers(void) {
  CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_CONTEXT};
  unsigned type, managed, flags;
  CUcontext owner;
  CUdeviceptr p;
  void *pinned, *answers[] = {&type, &managed, &owner};
  start();
  OK(cuMemAllocManaged(&p, 8, CU_MEM_ATTACH_GLOBAL));
  OK(cuPointerGetAttributes(3, which, answers, p + 7));
  CHECK(type == CU_MEMORYTYPE_DEVICE && managed && owner == context);
  OK(cuPointerGetAttributes(3, which, answers, (CUdeviceptr)which));
  CHECK(type == 0 && !managed && !owner);
  OK(cuMemHostAlloc(&pinned, 8, CU_MEMHOSTALLOC_WRITECOMBINED));
  OK(cuMemHostGetFlags(&flags, pinned));
  CHECK(flags == CU_MEMHOSTALLOC_WRITECOMBINED);
}

static CUtensorMap map_of(CUdeviceptr p) {
  CUtensorMap map;
  OK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 1, (void *)p, &(cuuint64_t){words}, NULL,
                            &(cuuint32_t){16}, &(cuuint32_t){1}, 0, 0, 0, 0));
  return map;
}

static void tensor_maps(void) {
  start();
  CUdeviceptr p = filled(0);
  CUtensorMap map = map_of(filled(0)), want = map_of(p);
  FAILS(cuTensorMapReplaceAddress(&map, (void *)p + 4), INVALID_VALUE);
  OK(cuTensorMapReplaceAddress(&map, (void *)p));
  CHECK(!memcmp(&map, &want, sizeof map));
}

CLIENT(CASE(pools) CASE(pool_access) CASE(pool_use_after_free) CASE(pool_free_race)
       CASE(pool_outlives_contexts) CASE(rows) CASE(pointers) CASE(tensor_maps))
