// What C and Go share of the GPU ABI.
//
// A handle is a serial number with a tag, and is never issued twice. Creating a
// stream or an event only picks the number. Go gives it state when it gets work,
// and forgets that once the work has succeeded. So a handle that is leaked costs
// nothing, and one that is destroyed twice or used afterwards still means what it
// did.

#ifndef CUASYNC_GPU_H
#define CUASYNC_GPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../task/task.h"

// From the highest bit: tag, device, serial number, slot, and three bits of zero.
// No address in user space has such a tag.
typedef uint64_t gpu_handle;
#define GPU_TAG_SHIFT 56
#define GPU_DEVICE_SHIFT 48
#define GPU_SERIAL_SHIFT 12
#define GPU_SLOT_SHIFT 3
#define GPU_SERIAL_MASK ((1ull << (GPU_DEVICE_SHIFT - GPU_SERIAL_SHIFT)) - 1)
#define GPU_MAX_DEVICES 256
enum { GPU_STREAM = 0xC5, GPU_EVENT, GPU_MODULE, GPU_FUNCTION, GPU_GRAPH, GPU_HOST_STREAM };

// Slots spread the handles over separate locks. Events have the second half.
#define GPU_STREAM_SLOTS 256
#define GPU_SLOTS (2 * GPU_STREAM_SLOTS)

// Go may lease the driver stream of one handle in each slot to C. The slot's word is
// that handle, with one of these states in its low bits. Only Go leaves or enters
// LEASE_NONE.
enum {
  LEASE_NONE,
  LEASE_IDLE,    // C may launch, or give the driver stream to a new handle
  LEASE_ACTIVE,  // C may launch or wait
  LEASE_WAITING, // a thread is waiting; Go may end the lease meanwhile
  LEASE_LOCKED,  // a thread is launching or using the fields below, and will be brief
  LEASE_MASK = 7,
};

#define LEASE_FUNCTIONS 8

// The functions of a driver.DirectLauncher.
typedef int (*gpu_launcher)(uintptr_t context, uintptr_t function, uintptr_t stream,
                            const uint32_t shape[7], void **params);
typedef int (*gpu_synchronizer)(uintptr_t stream);

struct gpu_slot {
  uint64_t word;
  uint64_t serial;
  // Set for the whole of a wait. Go then neither reuses that driver stream nor leases another.
  uint32_t waiting;

  gpu_launcher launch;
  gpu_synchronizer synchronize;
  uintptr_t context, driver_stream;
  // How many launches the driver's queue has room for: now, and after each wait.
  uint32_t room, idle_room;

  // A device.Usage.
  bool synchronized;
  uint32_t launches;
  uint32_t launched; // how many of functions are filled
  gpu_handle functions[LEASE_FUNCTIONS];
} __attribute__((aligned(64)));
extern struct gpu_slot gpu_slots[GPU_SLOTS];

static inline bool lease_move(struct gpu_slot *slot, uint64_t from, uint64_t to) {
  return __atomic_compare_exchange_n(&slot->word, &from, to, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

// Go's permission to launch a function under a lease: a device.Permit.
struct gpu_permit {
  gpu_handle function;
  uint64_t unloads; // void once any module has been unloaded since
  uint32_t device;
  uint32_t param_count;
  uint32_t max_shared_bytes;
  uintptr_t driver_function;
};

struct gpu_launch {
  gpu_handle function, stream;
  intptr_t grid[3], block[3], cluster[3];
  int32_t shared_bytes;
  bool cooperative;
  void **params, **extra;
  size_t count; // of params, or 0 if the caller does not say
  uint64_t unloads; // as counted before the call, for the permit
};

// The arguments of cuTensorMapEncodeTiled that both of our forms share.
struct gpu_tensor_format {
  int type, interleave, swizzle, l2_promotion, out_of_bounds_fill;
};

// What C keeps for each thread.
struct gpu_thread {
  uint32_t spare_slot, event_slot; // each plus 1, or 0 for none
  struct gpu_caches *caches;
};
extern __thread struct gpu_thread gpu_thread;

// Counts calls of mgpuModuleUnload.
extern uint64_t gpu_unloads;

// Anything without a tag is a CUstream, as are the null, legacy and per-thread streams (0, 1
// and 2). This gives it a tag and the caller's device. The first two are the same stream.
static inline gpu_handle gpu_stream(gpu_handle stream) {
  if (stream >> GPU_DEVICE_SHIFT) return stream;
  return (uint64_t)GPU_HOST_STREAM << GPU_TAG_SHIFT | (uint64_t)default_device << GPU_DEVICE_SHIFT | (stream == 1 ? 0 : stream);
}

// Repeats a call into Go for as long as it returns a token to wait for. The call may ask
// whether it has `waited` before. A task may go on on another thread.
#define WAIT_WHILE(call)                                                  \
  do {                                                                    \
    uint64_t token;                                                       \
    for (bool waited = false; (token = (call)); waited = true, (void)waited) task_wait(token); \
  } while (0)

static inline uint32_t gpu_device_of(gpu_handle h) { return (h >> GPU_DEVICE_SHIFT) % GPU_MAX_DEVICES; }
static inline uint32_t gpu_slot_of(gpu_handle h) { return (h >> GPU_SLOT_SHIFT) % GPU_SLOTS; }

#endif
