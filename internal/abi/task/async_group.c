// Groups: one count hands out ranks, and another runs down as members arrive. A
// group holds one pin until its last member has, which keeps it alive for them.

#include <sched.h>

#include "_cgo_export.h"
#include "async_internal.h"

async_handle group_create(int64_t size) {
  bool bad = size < 0 || size > INT32_MAX;
  if (RARELY(bad)) {
    misuse("mlirAsyncRuntimeCreateGroup: size %ld is %s", size,
           size < 0 ? "negative" : "above the limit of 2147483647");
    size = 0;
  }
  async_handle h = object_create(KIND_GROUP | ONE_REF | ONE_PIN);
  struct object *o = object_of(h);
  o[GROUP_ADDED].payload.group.size = size;
  o[GROUP_PENDING].payload.group.count = size;
  o[GROUP_BUSY].payload.group.count = 1;
  STORE(&o[GROUP_ADDED].payload.group.count, h & ~INDEX_MASK);
  if (!size) group_arrive(h, 0, bad);
  return h;
}

// Returns whether the group is now done. The caller then has its pin.
bool group_count(async_handle group, uint64_t members, bool failed) {
  struct object *o = object_at(group & INDEX_MASK);
  if (RARELY(failed)) __atomic_or_fetch(&o->word, OBJECT_FAILED, __ATOMIC_SEQ_CST);
  if (__atomic_sub_fetch(&o[GROUP_PENDING].payload.group.count, members, __ATOMIC_SEQ_CST)) return false;
  __atomic_or_fetch(&o->word, OBJECT_DONE, __ATOMIC_SEQ_CST);
  STORE(&o[GROUP_BUSY].payload.group.count, 0);
  return true;
}

void group_arrive(async_handle group, uint64_t members, bool failed) {
  if (!group_count(group, members, failed)) return;
  if (LOAD(&object_of(group)->word) & OBJECT_WATCHED) return post(REQUEST_COMPLETE, group, NULL, 0);
  object_unpin(group);
}

int64_t group_add(async_handle group, async_handle member) {
  struct object *o = object_of(group);
  uint64_t word = LOAD(&o->word);
  if (!is_live(group, word)) return 0;
  if (RARELY(!is_group(word) || is_group(object_state(member)))) {
    misuse("mlirAsyncRuntimeAddTokenToGroup: takes a token, then a group");
    return 0;
  }

  typeof(o->payload.group) *added = &o[GROUP_ADDED].payload.group;
  uint64_t count = LOAD(&added->count);
  int64_t rank;
  do {
    if ((count ^ group) >> GENERATION_SHIFT) return 0;
    rank = count & INDEX_MASK;
    if (RARELY(rank >= added->size)) {
      misuse("mlirAsyncRuntimeAddTokenToGroup: too many tokens for a group of size %ld", added->size);
      return rank;
    }
  } while (!REPLACE(&added->count, count, count + 1));

  uint64_t done = object_join(member, group);
  if (done) group_arrive(group, 1, done & OBJECT_FAILED);
  return rank;
}

void group_abandon(async_handle group) {
  struct object *added = object_of(group) + GROUP_ADDED;
  uint64_t count = __atomic_exchange_n(&added->payload.group.count, 0, __ATOMIC_SEQ_CST);
  uint64_t missing = added->payload.group.size - (count & INDEX_MASK);
  if (missing) group_arrive(group, missing, true);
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
