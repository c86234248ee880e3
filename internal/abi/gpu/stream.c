// The entry points for streams and events.

#include "_cgo_export.h"
#include "../process/process.h"
#include "gpu.h"

struct gpu_slot gpu_slots[GPU_SLOTS];
__thread struct gpu_thread gpu_thread;

static uint32_t next_slot(void) {
  static uint32_t turn;
  return __atomic_add_fetch(&turn, 1, __ATOMIC_RELAXED) % GPU_STREAM_SLOTS;
}

static gpu_handle new_handle(uint64_t tag, uint64_t device, uint64_t slot) {
  uint64_t serial = __atomic_add_fetch(&gpu_slots[slot].serial, 1, __ATOMIC_RELAXED) & GPU_SERIAL_MASK;
  return tag << GPU_TAG_SHIFT | device << GPU_DEVICE_SHIFT | serial << GPU_SERIAL_SHIFT | slot << GPU_SLOT_SHIFT;
}

// A thread's new stream takes the slot of the one that it last destroyed, and with
// it the lease if that is idle. A synchronous launch then never enters Go.
gpu_handle mgpuStreamCreate(void) {
  struct gpu_thread *me = &gpu_thread;
  uint32_t slot = me->spare_slot ? me->spare_slot - 1 : next_slot();
  me->spare_slot = 0;
  gpu_handle stream = new_handle(GPU_STREAM, default_device, slot);
  uint64_t old = __atomic_load_n(&gpu_slots[slot].word, __ATOMIC_RELAXED);
  if ((old & LEASE_MASK) == LEASE_IDLE && gpu_device_of(old) == default_device)
    lease_move(&gpu_slots[slot], old, stream | LEASE_IDLE);
  return stream;
}

gpu_handle mgpuEventCreate(void) {
  struct gpu_thread *me = &gpu_thread;
  if (!me->event_slot) me->event_slot = GPU_STREAM_SLOTS + next_slot() + 1;
  return new_handle(GPU_EVENT, default_device, me->event_slot - 1);
}

static void destroy(gpu_handle h) {
  if (h >> GPU_TAG_SHIFT == GPU_STREAM && gpu_slot_of(h) < GPU_STREAM_SLOTS)
    gpu_thread.spare_slot = gpu_slot_of(h) + 1;
}

void mgpuStreamDestroy(gpu_handle stream) { destroy(stream); }
void mgpuEventDestroy(gpu_handle event) { destroy(event); }

// Returns whether the stream's work has succeeded. Anything else is for Go to look at.
static bool wait_under_lease(gpu_handle stream) {
  struct gpu_slot *slot = &gpu_slots[gpu_slot_of(stream)];
  uint64_t word = __atomic_load_n(&slot->word, __ATOMIC_ACQUIRE);
  if (stream & LEASE_MASK) return false;
  if (word == (stream | LEASE_IDLE)) return true;
  if (word != (stream | LEASE_ACTIVE)) return false;
  if (task_running()) return false; // The driver's wait would hold a worker.
  if (__atomic_exchange_n(&slot->waiting, 1, __ATOMIC_SEQ_CST)) return false;

  bool done = lease_move(slot, word, stream | LEASE_WAITING) &&
              slot->synchronize(slot->driver_stream) == 0;
  if (done && lease_move(slot, stream | LEASE_WAITING, stream | LEASE_LOCKED)) {
    slot->synchronized = true;
    slot->launched = slot->launches = 0;
    slot->room = slot->idle_room;
    __atomic_store_n(&slot->word, stream | LEASE_IDLE, __ATOMIC_RELEASE);
  }
  __atomic_store_n(&slot->waiting, 0, __ATOMIC_RELEASE);
  return done;
}

static __attribute__((noinline)) void synchronize_in_go(gpu_handle stream) {
  bool last = false, traced = false;
  for (uint64_t token; !last && (token = goSynchronize(stream, &last, &traced));)
    if ((task_wait(token) || traced) && last) goSynchronized(token);
}

void mgpuStreamSynchronize(gpu_handle stream) {
  CUASYNC_ENTER();
  stream = gpu_stream(stream);
  if (!wait_under_lease(stream)) synchronize_in_go(stream);
}

// Lowered code passes streams as events, so a null event is the null stream.
void mgpuEventSynchronize(gpu_handle event) { mgpuStreamSynchronize(event); }

void mgpuStreamWaitEvent(gpu_handle stream, gpu_handle event) {
  CUASYNC_ENTER();
  stream = gpu_stream(stream), event = gpu_stream(event);
  WAIT_WHILE(goWaitEvent(stream, event));
}

void mgpuEventRecord(gpu_handle event, gpu_handle stream) {
  CUASYNC_ENTER();
  stream = gpu_stream(stream), event = gpu_stream(event);
  WAIT_WHILE(goRecordEvent(event, stream));
}

uint64_t cuasyncStreamToken(gpu_handle stream) {
  CUASYNC_ENTER();
  uint64_t result = 0;
  stream = gpu_stream(stream);
  WAIT_WHILE(goStreamToken(stream, &result));
  return result;
}

void cuasyncStreamWaitToken(gpu_handle stream, uint64_t token) {
  CUASYNC_ENTER();
  goStreamWaitToken(gpu_stream(stream), token);
}

void mgpuSetDefaultDevice(int32_t ordinal) {
  CUASYNC_ENTER();
  if (goOpenDevice(ordinal)) default_device = ordinal;
}
