#define _GNU_SOURCE
#include "host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The state is not thread-local storage: Go makes all of a library's static, and
// dlopen has little of that to give.
static pthread_key_t thread_key;
bool forked;

static void note_fork(void) { forked = true; }

static void end_thread(void *state) {
  thread_state *thread = state;
  if (thread->has_streams) __atomic_store_n(&thread->ended, true, __ATOMIC_RELEASE);
  else free(thread);
}

bool free_if_ended(thread_state *thread) {
  if (!__atomic_load_n(&thread->ended, __ATOMIC_ACQUIRE)) return false;
  free(thread);
  return true;
}

__attribute__((constructor)) static void set_up(void) {
  pthread_key_create(&thread_key, end_thread);
  pthread_atfork(NULL, NULL, note_fork);
}

int refuse_forked_child(void) {
  static const char message[] = "cuasync emulator: a forked child has none of the driver's threads; call exec, or "
                                "fork before the library is loaded (CUDA_ERROR_NOT_INITIALIZED)\n";
  static bool reported;
  if (!__atomic_exchange_n(&reported, true, __ATOMIC_RELAXED)) (void)!write(STDERR_FILENO, message, sizeof message - 1);
  return not_initialized;
}

thread_state *this_thread(void) {
  thread_state *thread = pthread_getspecific(thread_key);
  if (!thread) {
    if (!(thread = calloc(1, sizeof *thread))) abort();
    pthread_setspecific(thread_key, thread);
  }
  return thread;
}

void write_output(const char *text, size_t size) {
  fwrite(text, 1, size, stdout);
  fflush(stdout);
}

void write_message(const char *text, size_t size) {
  fflush(stdout);
  fwrite(text, 1, size, stderr);
}

void *own_symbol(const char *name) {
  Dl_info info;
  dladdr((void *)own_symbol, &info);
  void *library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return NULL;
  void *symbol = dlsym(library, name);
  dlclose(library);
  return symbol;
}

void call_host_function(uintptr_t function, uintptr_t data) {
  this_thread()->in_callback = true;
  ((void (*)(void *))function)((void *)data);
  this_thread()->in_callback = false;
}

void call_stream_callback(uintptr_t callback, uintptr_t stream, int status, uintptr_t data) {
  this_thread()->in_callback = true;
  ((void (*)(void *, int, void *))callback)((void *)stream, status, (void *)data);
  this_thread()->in_callback = false;
}

size_t call_shared_size(uintptr_t function, int threads) { return ((size_t(*)(int))function)(threads); }
