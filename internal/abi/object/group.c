// Groups: one count hands out ranks, and another runs down as members arrive. A group
// is not done until its last member has, so members may name it by its index alone.

#include "cache.h"

void group_mark_failed(uint32_t group) {
  struct slot *o = slot_at(group);
  uint64_t word;
  do word = load_unlocked(o);
  while (!REPLACE(&o->word, word, word | OBJECT_FAILED));
}

static void count_down(uint32_t group, uint64_t members) {
  struct slot *o = slot_at(group);
  if (__atomic_sub_fetch(&o[GROUP_PENDING].payload.members.count, members, __ATOMIC_SEQ_CST)) return;
  STORE(&o[GROUP_BUSY].payload.members.count, 0);
  uint64_t word;
  do word = load_unlocked(o);
  while (!object_try_finish((word & ~INDEX_MASK) | group, word, word | OBJECT_DONE));
}

void group_arrive(async_handle member, uint32_t group) {
  if (RARELY(object_tracing)) trace_joining(member);
  count_down(group, 1);
}

async_handle object_create_group(int64_t size) {
  bool bad = size < 0 || size > INT32_MAX;
  if (RARELY(bad)) {
    misuse("mlirAsyncRuntimeCreateGroup: size %ld is %s", size,
           size < 0 ? "negative" : "above the limit of 2147483647");
    size = 0;
  }
  async_handle h = object_create(KIND_GROUP | ONE_REF | (bad ? OBJECT_FAILED : 0));
  struct slot *o = slot_of(h);
  o[GROUP_ADDED].payload.members.size = size;
  o[GROUP_PENDING].payload.members.count = size;
  o[GROUP_BUSY].payload.members.count = 1;
  STORE(&o[GROUP_ADDED].payload.members.count, h & ~INDEX_MASK);
  if (!size) count_down(h & INDEX_MASK, 0);
  return h;
}

const uint64_t *object_busy_word(async_handle h) {
  return is_group(object_state(h)) ? &slot_of(h)[GROUP_BUSY].payload.members.count : NULL;
}

int64_t mlirAsyncRuntimeAddTokenToGroup(async_handle member, async_handle group) {
  struct slot *o = slot_of(group);
  uint64_t word = LOAD(&o->word), member_word = LOAD(&slot_of(member)->word);
  if (!is_live(group, word)) return 0;
  if (RARELY(!is_group(word) || (is_group(member_word) && is_live(member, member_word)))) {
    misuse("mlirAsyncRuntimeAddTokenToGroup: takes a token, then a group");
    return 0;
  }

  typeof(o->payload.members) *added = &o[GROUP_ADDED].payload.members;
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

  uint32_t index = group & INDEX_MASK;
  uint64_t done = object_join(member, index);
  if (done & OBJECT_FAILED) group_mark_failed(index);
  if (done) group_arrive(member, index);
  return rank;
}

void group_abandon(async_handle group) {
  typeof(no_slot.payload.members) *added = &slot_of(group)[GROUP_ADDED].payload.members;
  uint64_t count = LOAD(&added->count), missing;
  do {
    // A group that had all its members may have finished, and its slot been reused.
    missing = added->size - (count & INDEX_MASK);
    if ((count ^ group) >> GENERATION_SHIFT || !missing) return;
  } while (!REPLACE(&added->count, count, 0));
  group_mark_failed(group & INDEX_MASK);
  count_down(group & INDEX_MASK, missing);
}
