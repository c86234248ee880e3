#define _GNU_SOURCE
#include "host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static _Thread_local thread_state thread;
static bool forked;

static void note_fork(void) { forked = true; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

thread_state *this_thread(void) { return forked ? NULL : &thread; }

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
  thread.in_callback = true;
  ((void (*)(void *))function)((void *)data);
  thread.in_callback = false;
}

void call_stream_callback(uintptr_t callback, uintptr_t stream, int status, uintptr_t data) {
  thread.in_callback = true;
  ((void (*)(void *, int, void *))callback)((void *)stream, status, (void *)data);
  thread.in_callback = false;
}
