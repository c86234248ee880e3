// The changes to an object's word. Each is one compare-and-swap that also checks
// the generation, so a stale handle changes nothing.

#include "async_internal.h"

uint64_t failures_in_flight __attribute__((aligned(128)));

enum { MAX_REFS = REF_MASK / ONE_REF };

static int64_t refs(uint64_t word) { return (word & REF_MASK) / ONE_REF; }

// Loads the word once there is room in it for another pin.
static uint64_t load_pinnable(struct object *o) {
  uint64_t word;
  while (RARELY(((word = LOAD(&o->word)) & PIN_MASK) == PIN_MASK)) catch_up();
  return word;
}

static void recycle_if_unused(async_handle h, uint64_t word) {
  if (!(word & (REF_MASK | PIN_MASK))) object_recycle(my_mailbox(), h);
}

void object_add_refs(async_handle h, int64_t count) {
  struct object *o = object_of(h);
  uint64_t word = LOAD(&o->word);
  do {
    if (!is_live(h, word)) return;
    if (RARELY(count < 0 || count > MAX_REFS - refs(word)))
      give_up("mlirAsyncRuntimeAddRef: cannot add %ld references to %ld; an object may have 0 to %d",
              count, refs(word), MAX_REFS);
  } while (!REPLACE(&o->word, word, word + count * ONE_REF));
}

void object_unpin(async_handle h) {
  recycle_if_unused(h, __atomic_sub_fetch(&object_of(h)->word, ONE_PIN, __ATOMIC_SEQ_CST));
}

// Changes a pending token's or value's word to next, which is done, and tells its
// group and its waiters. It does nothing if the word has changed meanwhile.
static bool try_finish(async_handle h, struct object *o, uint64_t word, uint64_t next) {
  async_handle group = word & OBJECT_MEMBER ? o->payload.member_of : 0;
  if (word & OBJECT_WATCHED) next += ONE_PIN;
  if (!REPLACE(&o->word, word, next)) return false;
  if (group) group_arrive(group, 1, next & OBJECT_FAILED);
  if (word & OBJECT_WATCHED) post(REQUEST_COMPLETE, h, NULL, 0);
  recycle_if_unused(h, next);
  return true;
}

void object_drop_refs(async_handle h, int64_t count) {
  if (RARELY(count < 0)) return misuse("mlirAsyncRuntimeDropRef: negative count %ld", count);
  for (struct object *o = object_of(h);;) {
    uint64_t word = load_pinnable(o);
    if (!is_live(h, word)) return;
    uint64_t next = count < refs(word) ? word - count * ONE_REF : word & ~REF_MASK;
    // With the last reference goes the means to complete a pending object, so it fails.
    if (next & (REF_MASK | OBJECT_DONE)) {
      if (REPLACE(&o->word, word, next)) return recycle_if_unused(h, next);
    } else if (!is_group(word)) {
      if (try_finish(h, o, word, next | OBJECT_DONE | OBJECT_FAILED)) return;
    } else if (REPLACE(&o->word, word, next + ONE_PIN)) {
      group_abandon(h);
      return object_unpin(h);
    }
  }
}

static void settle(async_handle h, uint64_t outcome) {
  struct object *o = object_of(h);
  uint64_t word;
  do {
    word = load_pinnable(o);
    if (!is_live(h, word)) return;
    if (RARELY(is_group(word))) return misuse("group %#lx was completed as if it were a token or value", h);
    if (RARELY(word & OBJECT_DONE))
      return misuse("%s %#lx was completed twice", word & KIND_MASK ? "value" : "token", h);
  } while (!try_finish(h, o, word, (word | outcome) - ONE_REF));
}

void object_complete(async_handle h, bool failed) {
  if (!RARELY(failed)) return settle(h, OBJECT_DONE);
  __atomic_add_fetch(&failures_in_flight, 1, __ATOMIC_SEQ_CST);
  settle(h, OBJECT_DONE | OBJECT_FAILED);
  __atomic_sub_fetch(&failures_in_flight, 1, __ATOMIC_SEQ_CST);
}

// Returns the state of an object that is done. Otherwise it returns 0, and Go
// will act on resume when the object is.
uint64_t object_await(async_handle h, void *resume, uintptr_t argument) {
  struct object *o = object_of(h);
  uint64_t word;
  do {
    word = load_pinnable(o);
    if (!is_live(h, word)) return OBJECT_DONE | OBJECT_FAILED;
    // A trace shows every dependency, so there Go hears of the met ones too.
    if ((word & OBJECT_DONE) && !async_tracing) return word;
  } while (!REPLACE(&o->word, word, (word | OBJECT_WATCHED) + ONE_PIN));
  post(REQUEST_AWAIT, h, resume, argument);
  return 0;
}

uint64_t object_join(async_handle h, async_handle group) {
  struct object *o = object_of(h);
  uint64_t word = load_pinnable(o);
  if (!is_live(h, word) || (word & (KIND_MASK | OBJECT_JOINING | OBJECT_DONE)) || async_tracing ||
      !REPLACE(&o->word, word, (word | OBJECT_JOINING) + ONE_PIN))
    return object_await(h, &resume_group, group);

  o->payload.member_of = group;
  word = __atomic_add_fetch(&o->word, OBJECT_MEMBER - ONE_PIN, __ATOMIC_SEQ_CST);
  recycle_if_unused(h, word);
  return word & OBJECT_DONE ? word : 0;
}

async_handle host_token_create(void) { return object_create(KIND_TOKEN | 2 * ONE_REF); }

void host_token_complete(async_handle h, bool failed) {
  mark_urgent(my_mailbox());
  object_complete(h, failed);
}
