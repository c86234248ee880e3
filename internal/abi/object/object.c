// Counting an object's references, completing it and awaiting it.

#include <sched.h>

#include "_cgo_export.h"
#include "cache.h"

bool object_tracing;

enum { MAX_REFS = REF_MASK / ONE_REF };

static int64_t refs(uint64_t word) { return (word & REF_MASK) / ONE_REF; }

uint64_t object_state(async_handle h) { return state_of(h, slot_of(h)); }

uint64_t wait_until_unlocked(struct slot *o) {
  CUASYNC_ENTER();
  uint64_t word;
  for (int spins = 0; (word = LOAD(&o->word)) & OBJECT_LOCKED; spins++) spins < 64 ? spin_pause() : (void)sched_yield();
  return word;
}

// Completing.

// A member's failure must show in its groups no later than in the member itself.
static __attribute__((cold)) void fail_groups(struct slot *o, uint64_t word) {
  if (word & OBJECT_MEMBER) group_mark_failed(o->group);
  for (waiter_list at = o->waiters; at; at = slot_at(at)->waiters)
    if (slot_at(at)->payload.waiter.resume == RESUME_GROUP) group_mark_failed(slot_at(at)->payload.waiter.argument);
}

static inline void release(async_handle h, waiter_list newest) {
  waiter_list oldest = 0;
  while (newest) {
    struct slot *waiter = slot_at(newest);
    if (waiter->payload.waiter.resume == RESUME_GROUP) {
      group_arrive(h, waiter_take(&newest).argument);
    } else if (waiter->payload.waiter.resume == RESUME_THREAD) {
      waiting_thread_released((uint32_t *)waiter_take(&newest).argument);
    } else {
      waiter_list next = waiter->waiters;
      waiter->waiters = oldest;
      oldest = newest;
      newest = next;
    }
  }
  if (oldest) waiters_released(h, oldest);
}

struct continuation waiter_take(waiter_list *list) {
  uint32_t index = *list;
  struct slot *waiter = slot_at(index);
  struct continuation then = {waiter->payload.waiter.resume, waiter->payload.waiter.argument, waiter->mode};
  *list = waiter->waiters;
  cache_give(SLOTS, index);
  return then;
}

bool object_try_finish(async_handle h, uint64_t word, uint64_t next) {
  struct slot *o = slot_at(h & INDEX_MASK);
  uint32_t group = word & OBJECT_MEMBER ? o->group : 0;
  waiter_list waiters = 0;
  if (RARELY(object_tracing)) trace_completing(h);
  if (next & (OBJECT_AWAITED | OBJECT_FAILED)) {
    if (!REPLACE(&o->word, word, word | OBJECT_LOCKED)) return false;
    waiters = o->waiters;
    if (RARELY(next & OBJECT_FAILED)) fail_groups(o, word);
    STORE(&o->word, next);
  } else if (!REPLACE(&o->word, word, next)) {
    return false;
  }
  // Go hears first, since a Watch that has seen the word waits for this call.
  if (RARELY(word & OBJECT_WATCHED)) {
    CUASYNC_ENTER();
    goObjectDone(h, next & OBJECT_FAILED);
  }
  if (group) group_arrive(h, group);
  if (waiters) release(h, waiters);
  if (!(next & REF_MASK)) object_recycle(h, o, next);
  return true;
}

static __attribute__((noinline)) void complete_any(async_handle h, struct slot *o, bool failed) {
  uint64_t word, outcome = failed ? OBJECT_DONE | OBJECT_FAILED : OBJECT_DONE;
  do {
    word = load_unlocked(o);
    if (!is_live(h, word)) return;
    if (RARELY(is_group(word))) return misuse("group %#lx was completed as if it were a token or value", h);
    if (RARELY(word & OBJECT_DONE))
      return misuse("%s %#lx was completed twice", word & KIND_MASK ? "value" : "token", h);
  } while (!object_try_finish(h, word, (word | outcome) - ONE_REF));
}

// Success with no waiter is the usual case, and has a shorter way.
void object_complete(async_handle h, bool failed) {
  struct slot *o = slot_of(h);
  uint64_t word = LOAD(&o->word), next = (word | OBJECT_DONE) - ONE_REF;
  uint32_t group = o->group;
  bool usual = !failed && is_live(h, word) && !is_group(word) && !object_tracing &&
               !(word & (OBJECT_DONE | OBJECT_AWAITED | OBJECT_WATCHED | OBJECT_LOCKED));
  if (!usual || !REPLACE(&o->word, word, next)) return complete_any(h, o, failed);
  if (!(next & REF_MASK)) object_recycle(h, o, next);
  if (next & OBJECT_MEMBER) group_arrive(h, group);
}

// Awaiting.

// Sets flags in the word of a pending object, and returns 0 with the new word in *changed.
// For an object that is done it returns the state.
static inline uint64_t flag_pending(async_handle h, struct slot *o, uint64_t flags, uint64_t *changed) {
  uint64_t word;
  do {
    word = load_unlocked(o);
    if (!is_live(h, word)) return STALE;
    if (word & OBJECT_DONE) return word;
    *changed = word | flags;
  } while (!REPLACE(&o->word, word, *changed));
  return 0;
}

uint64_t object_await(async_handle h, uintptr_t resume, uintptr_t argument, uint32_t mode) {
  struct slot *o = slot_of(h);
  uint64_t done = state_of(h, o), word;
  if (done & OBJECT_DONE) return done;
  uint32_t index = cache_take(SLOTS);
  struct slot *waiter = slot_at(index);
  waiter->mode = mode;
  waiter->payload.waiter.resume = resume;
  waiter->payload.waiter.argument = argument;
  if ((done = flag_pending(h, o, OBJECT_LOCKED | OBJECT_AWAITED, &word))) {
    cache_give(SLOTS, index);
    return done;
  }
  waiter->waiters = o->waiters;
  o->waiters = index;
  STORE(&o->word, word - OBJECT_LOCKED);
  return 0;
}

uint64_t object_join(async_handle h, uint32_t group) {
  struct slot *o = slot_of(h);
  uint64_t word, done = flag_pending(h, o, OBJECT_LOCKED, &word);
  if (done) return done;
  bool first = !(word & OBJECT_MEMBER);
  if (first) o->group = group;
  STORE(&o->word, (word | OBJECT_MEMBER) - OBJECT_LOCKED);
  return first ? 0 : object_await(h, RESUME_GROUP, group, 0);
}

uint64_t object_watch(async_handle h) {
  uint64_t word;
  return flag_pending(h, slot_of(h), OBJECT_WATCHED, &word);
}

// References.

void mlirAsyncRuntimeAddRef(async_handle h, int64_t count) {
  struct slot *o = slot_of(h);
  uint64_t word;
  do {
    word = load_unlocked(o);
    if (!is_live(h, word)) return;
    if (RARELY(count < 0 || count > MAX_REFS - refs(word)))
      give_up("mlirAsyncRuntimeAddRef: cannot add %ld references to %ld; an object may have 0 to %d",
              count, refs(word), MAX_REFS);
  } while (!REPLACE(&o->word, word, word + count * ONE_REF));
}

void object_drop_refs(async_handle h, int64_t count) {
  if (RARELY(count < 0)) return misuse("mlirAsyncRuntimeDropRef: negative count %ld", count);
  for (struct slot *o = slot_of(h);;) {
    uint64_t word = load_unlocked(o);
    if (!is_live(h, word)) return;
    uint64_t next = count < refs(word) ? word - count * ONE_REF : word & ~REF_MASK;
    // With the last reference goes the means to complete a pending object, so it fails.
    if (next & (REF_MASK | OBJECT_DONE)) {
      if (!REPLACE(&o->word, word, next)) continue;
      if (!(next & REF_MASK)) object_recycle(h, o, next);
      return;
    }
    if (!is_group(word)) {
      if (object_try_finish(h, word, next | OBJECT_DONE | OBJECT_FAILED)) return;
    } else if (REPLACE(&o->word, word, next)) {
      return group_abandon(h);
    }
  }
}

void mlirAsyncRuntimeDropRef(async_handle h, int64_t count) { object_drop_refs(h, count); }

void mlirAsyncRuntimeEmplaceToken(async_handle h) { object_complete(h, false); }
void mlirAsyncRuntimeEmplaceValue(async_handle h) { object_complete(h, false); }
void mlirAsyncRuntimeSetTokenError(async_handle h) { object_complete(h, true); }
void mlirAsyncRuntimeSetValueError(async_handle h) { object_complete(h, true); }

bool mlirAsyncRuntimeIsTokenError(async_handle h) { return state_of(h, slot_of(h)) & OBJECT_FAILED; }
bool mlirAsyncRuntimeIsValueError(async_handle h) { return state_of(h, slot_of(h)) & OBJECT_FAILED; }
bool mlirAsyncRuntimeIsGroupError(async_handle h) { return state_of(h, slot_of(h)) & OBJECT_FAILED; }
