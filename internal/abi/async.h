// What C and Go share of the async ABI.
//
// C counts references and carries requests; Go keeps the waiters and decides
// what runs where. A call that needs Go posts a request to its thread's mailbox
// and returns, so a task normally makes no crossing from C into Go at all.

#ifndef CUASYNC_ASYNC_H
#define CUASYNC_ASYNC_H

#include <stdbool.h>
#include <stdint.h>

// A handle is generation << GENERATION_SHIFT | index. Generations start at 1.
typedef uint64_t async_handle;

// An object's word, from the lowest bit: three flags, its kind, pins, references
// and its generation.
//
// References are the program's. When the last is dropped, every handle is stale
// and reads as failed. Pins are held by requests on their way to Go, and are
// counted apart so that a program that drops too much cannot free an object
// under them. The slot is reused when both are zero.
#define OBJECT_DONE 1ull
#define OBJECT_FAILED 2ull
#define OBJECT_WATCHED 4ull // Go may have waiters, and must hear of the completion
#define KIND_TOKEN 0ull
#define KIND_VALUE 8ull
#define KIND_LARGE_VALUE 16ull
#define KIND_GROUP 24ull
#define KIND_MASK 24ull
#define ONE_PIN (1ull << 5)
#define ONE_REF (1ull << 18)
#define GENERATION_SHIFT 44
#define PIN_MASK (ONE_REF - ONE_PIN)
#define REF_MASK ((1ull << GENERATION_SHIFT) - ONE_REF)
#define INDEX_MASK ((1ull << GENERATION_SHIFT) - 1)

struct group {
  uint64_t added; // with the generation on top, so a stale add cannot succeed
  int32_t size;
  int32_t pending; // Go's
};

struct object {
  uint64_t word;
  uint64_t waiters; // Go's: a future.Cell
  union {
    struct group group;
    unsigned char bytes[16]; // of a KIND_VALUE
    void *storage;           // of a KIND_LARGE_VALUE
  } payload;
};

// Objects lie in chunks that are never unmapped, so any handle is safe to look at.
#define CHUNK_OBJECTS 65536
#define MAX_CHUNKS 4096
extern struct object *object_chunks[MAX_CHUNKS];
extern uint64_t object_count; // slots in use or on a free list

enum {
  REQUEST_RUN,      // call resume(argument)
  REQUEST_AWAIT,    // the same once the pinned object is done, but see below
  REQUEST_COMPLETE, // the pinned object is done: release its waiters
  REQUEST_ARRIVE,   // argument members of the group are done
  REQUEST_BITS = 2,
};

// In place of a resume function, the address of one of these asks for an arrival
// at the group in argument, or a call of the Go function in argument.
extern char resume_group, resume_go;

struct request {
  uint64_t stamp; // (position + 1) << REQUEST_BITS | kind; written last
  async_handle object;
  void *resume;
  uintptr_t argument;
};

#define RING_REQUESTS 1024
#define CACHED_SLOTS 512

// A mailbox has one author at a time: a worker, or a guest, which is any other
// thread. Whoever holds the lock in head may serve it.
struct mailbox {
  struct request ring[RING_REQUESTS];

  uint64_t head __attribute__((aligned(128))); // position << 1 | locked

  uint32_t urgent __attribute__((aligned(128))); // the guest is likely to be waiting
  uint32_t owned;
  uintptr_t go; // a cgo.Handle
  bool guest;

  // The author's alone.
  uint64_t tail __attribute__((aligned(128)));
  uint64_t room_until;
  uint32_t burst; // requests since the last blocking await
  uint32_t cached;
  uint32_t cache[CACHED_SLOTS]; // indexes of free objects
};

// The scheduler's demand word: a worker should be woken while it is positive.
struct demand {
  int64_t word __attribute__((aligned(128)));
};
extern struct demand worker_demand;

// Set before the first mailbox exists.
extern bool async_tracing;
extern bool guests_spin;

// For Go.
struct mailbox *mailbox_new(void);
struct mailbox *mailbox_current(void);
struct mailbox *mailbox_mine(void);
void mailbox_make_current(struct mailbox *box);
void resume_frame(uintptr_t box, uintptr_t resume, uintptr_t frame);
void object_recycle_to(uintptr_t box, async_handle h);
async_handle host_token_create(void);
void host_token_complete(async_handle h, bool failed);
uint64_t object_await(async_handle h, void *resume, uintptr_t argument);

#endif
