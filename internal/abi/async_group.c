// Groups. C hands out ranks; Go counts arrivals. A group holds one pin until its
// last member arrives, which keeps it alive for them.

#include <sched.h>

#include "_cgo_export.h"
#include "async_internal.h"

async_handle group_create(int64_t size) {
  uint64_t state = size ? ONE_PIN : OBJECT_DONE;
  if (RARELY(size < 0 || size > INT32_MAX)) {
    misuse("mlirAsyncRuntimeCreateGroup: size %ld is %s", size,
           size < 0 ? "negative" : "above the limit of 2147483647");
    size = 0;
    state = OBJECT_DONE | OBJECT_FAILED;
  }
  async_handle h = object_create(KIND_GROUP | ONE_REF | state);
  object_of(h)->payload.group = (struct group){.added = h & ~INDEX_MASK, .size = size, .pending = size};
  return h;
}

static void arrive(async_handle group, uint64_t members, bool failed) {
  if (failed) __atomic_or_fetch(&object_of(group)->word, OBJECT_FAILED, __ATOMIC_SEQ_CST);
  post(REQUEST_ARRIVE, group, NULL, members);
}

int64_t group_add(async_handle group, async_handle member) {
  struct object *o = object_of(group);
  uint64_t word = LOAD(&o->word);
  if (!is_live(group, word)) return 0;
  if (RARELY((word & KIND_MASK) != KIND_GROUP || (object_state(member) & KIND_MASK) == KIND_GROUP)) {
    misuse("mlirAsyncRuntimeAddTokenToGroup: takes a token, then a group");
    return 0;
  }

  struct group *g = &o->payload.group;
  uint64_t added = LOAD(&g->added);
  do {
    if ((added ^ group) >> GENERATION_SHIFT) return 0;
    if (RARELY((int32_t)added >= g->size)) {
      misuse("mlirAsyncRuntimeAddTokenToGroup: too many tokens for a group of size %d", g->size);
      return (int32_t)added;
    }
  } while (!REPLACE(&g->added, added, added + 1));

  uint64_t done = object_await(member, &resume_group, group);
  if (done) arrive(group, 1, done & OBJECT_FAILED);
  return (int32_t)added;
}

void group_abandon(async_handle group) {
  struct group *g = &object_of(group)->payload.group;
  int32_t added = __atomic_exchange_n(&g->added, 0, __ATOMIC_SEQ_CST);
  if (added < g->size) arrive(group, g->size - added, true);
}

bool group_failed(async_handle group) {
  if (!(object_state(group) & (OBJECT_DONE | OBJECT_FAILED))) {
    // A member's failure must show at once, but may still be in a mailbox.
    CUASYNC_ENTER();
    while (LOAD(&failures_in_flight)) sched_yield();
    goServeAll(my_mailbox());
  }
  return object_state(group) & OBJECT_FAILED;
}
