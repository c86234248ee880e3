// The trampolines. A goroutine may change threads between two cgo calls, so each
// one binds its context and calls the driver in a single crossing.
//
// Handles travel as integers and results come back by value, so cgo has no pointer
// to check and no output to move to the heap. That is also why nothing is marked
// noescape or nocallback: they would save nothing, and cost two calls each time.
#ifndef CUASYNC_CALLS_H
#define CUASYNC_CALLS_H

#include <stdbool.h>

#include "libcuda.h"

#pragma GCC visibility push(hidden)

typedef struct {
  uintptr_t handle;
  bool primary; // retained by us, and so safe to leave current on a thread
} nv_context;

// nv_reply is a call's result and, on success, its outputs.
typedef struct {
  nv_result result;
  uint64_t value, size;
} nv_reply;

typedef enum { NV_LOADED, NV_ABSENT, NV_UNLOADABLE } nv_load_status;

// nv_load opens the library and fills the table of symbols. It must return
// before any other call starts. On failure it writes the loader's reason.
nv_load_status nv_load(char *reason, size_t capacity);
// nv_missing_symbol names a required symbol that the library lacks, or is null.
const char *nv_missing_symbol(void);

// nv_has_other_user reports whether other code in the process is known to use the
// driver, or has been said to by nv_note_other_user. That never becomes false again.
bool nv_has_other_user(void);
void nv_note_other_user(void);
// nv_note_earlier_user notes one if the driver is loaded.
void nv_note_earlier_user(void);

nv_result nv_init(void);
nv_reply nv_driver_version(void);
nv_reply nv_device_count(void);
nv_reply nv_device(int ordinal);
nv_result nv_device_name(int device, char *name, int capacity);
nv_reply nv_device_memory(int device);
nv_reply nv_device_attribute(int device, nv_enum attribute);
nv_reply nv_retain(int device);
nv_result nv_release(int device);
nv_reply nv_context_device(nv_context);
nv_result nv_synchronize(nv_context);
nv_reply nv_can_access_peer(int device, int peer);
nv_result nv_enable_peer(nv_context, nv_context peer);

nv_reply nv_stream_create(nv_context);
nv_reply nv_stream_create_with_priority(nv_context, int priority);
nv_reply nv_greatest_priority(nv_context);
nv_result nv_stream_destroy(nv_context, uintptr_t stream);
nv_result nv_stream_synchronize(nv_context, uintptr_t stream);
nv_result nv_stream_query(nv_context, uintptr_t stream);
nv_reply nv_stream_capture_status(nv_context, uintptr_t stream);
nv_result nv_stream_wait(nv_context, uintptr_t stream, uintptr_t event);
nv_reply nv_event_create(nv_context, bool timing);
nv_result nv_event_destroy(nv_context, uintptr_t event);
nv_result nv_event_record(nv_context, uintptr_t event, uintptr_t stream);
nv_result nv_event_synchronize(nv_context, uintptr_t event);
nv_result nv_event_query(nv_context, uintptr_t event);
// The value holds the bits of a float.
nv_reply nv_event_elapsed(nv_context, uintptr_t start, uintptr_t end);

nv_reply nv_alloc(nv_context, size_t bytes);
nv_reply nv_alloc_managed(nv_context, size_t bytes);
nv_reply nv_alloc_pinned(nv_context, size_t bytes);
nv_result nv_free(nv_context, uintptr_t address);
nv_result nv_free_pinned(nv_context, uintptr_t address);
// The value is the free memory, and the size is the total.
nv_reply nv_memory_info(nv_context);
nv_result nv_register(nv_context, uintptr_t address, size_t bytes, unsigned flags);
nv_result nv_unregister(nv_context, uintptr_t address);
// The value is a CUmemorytype. For host memory, the size is how far its range goes on.
nv_reply nv_locate(nv_context, uintptr_t address);
nv_result nv_copy(nv_context, uintptr_t dst, uintptr_t src, size_t bytes, uintptr_t stream);
nv_result nv_copy_rows(nv_context, uintptr_t dst, size_t dst_pitch, uintptr_t src, size_t src_pitch,
                       size_t bytes, size_t count, uintptr_t stream);
nv_result nv_fill(nv_context, uintptr_t dst, uint32_t value, int width, size_t count,
                  uintptr_t stream);

typedef struct {
  uintptr_t base;
  uint64_t dims[5], strides[4];
  uint32_t rank, box[5], steps[5];
  nv_enum type, interleave, swizzle, l2_promotion, fill;
} nv_tiling;

// dst need not be aligned.
nv_result nv_encode_tensor_map(nv_context, unsigned char *dst, nv_tiling);

// A negative level is the driver's default. Compiler errors go to log.
nv_reply nv_module_load(nv_context, const char *image, int level, char *log, size_t capacity);
nv_result nv_module_unload(nv_context, uintptr_t module);
nv_reply nv_module_function(nv_context, uintptr_t module, const char *name);
nv_reply nv_module_global(nv_context, uintptr_t module, const char *name);
nv_reply nv_function_attribute(nv_context, uintptr_t function, nv_enum attribute);
nv_result nv_function_set_attribute(nv_context, uintptr_t function, nv_enum attribute, int value);
nv_reply nv_occupancy(nv_context, uintptr_t function, int threads, size_t shared_bytes);
bool nv_has_function_param(void);
// The value is the parameter's offset.
nv_reply nv_function_param(nv_context, uintptr_t function, size_t index);

// nv_launch_head is the start of Go's driver.Launch, which C reads in place.
typedef struct {
  uintptr_t function;
  nv_dim grid, block, cluster;
  unsigned shared_bytes;
  bool cooperative;
} nv_launch_head;

// Without cuLaunchKernelEx, a cooperative launch takes no packed arguments.
bool nv_has_launch_attributes(void);
// params is a C array with a pointer to each argument, or 0 to use packed.
nv_result nv_launch(nv_context, const nv_launch_head *, uintptr_t stream, uintptr_t params,
                    unsigned char *packed, size_t packed_bytes);
// These return the functions that driver.DirectLauncher describes.
void *nv_direct_launcher(bool primary);
void *nv_direct_synchronizer(void);

nv_result nv_capture_begin(nv_context, uintptr_t stream);
nv_reply nv_capture_end(nv_context, uintptr_t stream);
nv_result nv_graph_destroy(nv_context, uintptr_t graph);
nv_reply nv_graph_instantiate(nv_context, uintptr_t graph);
// On failure the value is a CUgraphExecUpdateResult.
nv_reply nv_graph_update(nv_context, uintptr_t exec, uintptr_t graph);
nv_result nv_graph_launch(nv_context, uintptr_t exec, uintptr_t stream);
nv_result nv_graph_exec_destroy(nv_context, uintptr_t exec);

#pragma GCC visibility pop

#endif
