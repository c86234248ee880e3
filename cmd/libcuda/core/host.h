// What the Go side needs from the C host: per-thread state, stdio and symbols.

#ifndef CUASYNC_LIBCUDA_HOST_H
#define CUASYNC_LIBCUDA_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { max_context_depth = 256 };

typedef struct {
  int depth;
  bool in_callback;
  bool per_thread_default; // during a _ptsz or _ptds call: stream 0 is the per-thread stream
  bool has_streams;        // Go frees the state, once it has seen ended
  bool ended;
  uint32_t capture_mode; // a CUstreamCaptureMode
  uintptr_t contexts[max_context_depth];
} thread_state;

thread_state *this_thread(void);
// Frees the state of a thread that has streams if it has ended, and says whether it had.
bool free_if_ended(thread_state *thread);

// Set in the child of a fork, which must not enter Go.
extern bool forked;
enum { not_initialized = 3 };
// Says once why, and returns not_initialized.
int refuse_forked_child(void);

// Both keep their place among what the program has written through stdio.
void write_output(const char *text, size_t size);
void write_message(const char *text, size_t size);

// Looks a function up in this library alone.
void *own_symbol(const char *name);

void call_host_function(uintptr_t function, uintptr_t data);
void call_stream_callback(uintptr_t callback, uintptr_t stream, int status, uintptr_t data);
size_t call_shared_size(uintptr_t function, int threads);

#endif
