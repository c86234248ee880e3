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

// An object's word, from the lowest bit: flags, its kind, pins, references
// and its generation.
//
// References are the program's. When the last is dropped, every handle is stale
// and reads as failed. Pins are held by requests on their way to Go, and are
// counted apart so that a program that drops too much cannot free an object
// under them. The slot is reused when both are zero.
#define OBJECT_DONE 1ull
#define OBJECT_FAILED 2ull
#define OBJECT_WATCHED 4ull // Go may have waiters, and must hear of the completion
#define OBJECT_JOINING 8ull // a token's member_of is taken
#define OBJECT_MEMBER 16ull // and has been written
#define KIND_TOKEN 0ull
#define KIND_VALUE 32ull
#define KIND_LARGE_VALUE 64ull
#define KIND_GROUP 96ull
#define KIND_MASK 96ull
#define ONE_PIN (1ull << 7)
#define ONE_REF (1ull << 18)
#define GENERATION_SHIFT 44
#define PIN_MASK (ONE_REF - ONE_PIN)
#define REF_MASK ((1ull << GENERATION_SHIFT) - ONE_REF)
#define INDEX_MASK ((1ull << GENERATION_SHIFT) - 1)

struct object {
  uint64_t word;
  uint64_t waiters; // Go's: a future.Cell
  union {
    async_handle member_of;  // a token's first group; any others are waiters
    unsigned char bytes[16]; // of a KIND_VALUE
    void *storage;           // of a KIND_LARGE_VALUE
    struct {
      uint64_t count;
      int64_t size;
    } group;
  } payload;
};

// A group takes several slots, so that those who count references, add, finish and
// spin each have a cache line. Only the first slot's word is ever live. The count
// of members added has the generation on top, so that a stale add cannot succeed.
enum { GROUP_ADDED = 2, GROUP_PENDING = 4, GROUP_BUSY = 6, GROUP_SLOTS = 8 };

// Objects lie in chunks that are never unmapped, so any handle is safe to look at.
#define CHUNK_OBJECTS 65536
#define MAX_CHUNKS 4096
extern struct object *object_chunks[MAX_CHUNKS];
extern uint64_t object_count; // slots in use or on a free list

enum {
  REQUEST_RUN,      // call resume(argument)
  REQUEST_AWAIT,    // the same once the pinned object is done, but see below
  REQUEST_COMPLETE, // the pinned object is done: release its waiters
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

struct slot_cache {
  uint32_t count;
  uint32_t indexes[CACHED_SLOTS];
};

// A mailbox has one author at a time: a worker, or a guest, which is any other
// thread. Whoever holds the lock in head may serve it.
struct mailbox {
  struct request ring[RING_REQUESTS];

  uint64_t head __attribute__((aligned(128))); // position << 1 | locked

  uint32_t urgent __attribute__((aligned(128))); // the guest is likely to be waiting
  uint32_t listed; // Go scans this guest's mailbox
  uintptr_t go; // a cgo.Handle
  bool guest;
  struct mailbox *next_free;

  // The author's alone.
  uint64_t tail __attribute__((aligned(128)));
  uint64_t room_until;
  uint64_t only_runs_from; // no later request is of another kind
  uint32_t burst;          // requests since the last blocking await
  bool just_served;        // that await ended while the guest was spinning
  struct slot_cache caches[2]; // for tokens and values, and for groups
};

// The scheduler's demand word: a worker should be woken while it is positive.
struct demand {
  int64_t word __attribute__((aligned(128)));
};
extern struct demand worker_demand;

// Set before the first mailbox exists.
extern bool async_tracing;
extern bool guests_spin;

// Reads an async token that Go watches, which may have no references left.
enum { TOKEN_OTHER, TOKEN_SUCCEEDED, TOKEN_RECYCLED };
int gpu_peek_token(uint64_t token);

// For Go.
struct mailbox *mailbox_new(void);
struct mailbox *mailbox_current(void);
struct mailbox *mailbox_mine(void);
void mailbox_make_current(struct mailbox *box);
void resume_frame(uintptr_t box, uintptr_t resume, uintptr_t frame);
void object_recycle_to(uintptr_t box, async_handle h);
bool group_count(async_handle group, uint64_t members, bool failed);
async_handle host_token_create(void);
void host_token_complete(async_handle h, bool failed);
uint64_t object_await(async_handle h, void *resume, uintptr_t argument);

#endif
