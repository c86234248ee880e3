//go:build cgo && linux

#define _GNU_SOURCE
#include "handler.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// A table ends with an entry whose base is this.
#define END UINT64_MAX

static struct hostfault_entry *_Atomic table;
static struct sigaction previous;

struct hostfault_entry *hostfault_new_table(uint32_t count) {
  struct hostfault_entry *entries = calloc((size_t)count + 1, sizeof *entries);
  if (entries) entries[count].base = END;
  return entries;
}

// describe formats only integers and strings, for which snprintf takes no lock.
static void describe(const struct hostfault_entry *e, uint64_t address) {
  char text[384];
  int length = snprintf(text, sizeof text,
                        "cuasync: the host touched device memory, which crashes with a GPU too: %#" PRIx64 " is at offset %" PRIu64
                        " of %s of %" PRIu64 " bytes at %#" PRIx64 "%s; copy it to the host, or use pinned or managed memory\n",
                        address, address - e->base, e->kind, e->size, e->base, e->freed ? ", which was freed" : "");
  (void)!write(STDERR_FILENO, text, length);
}

static void on_fault(int number, siginfo_t *info, void *context) {
  if (info->si_code == SEGV_ACCERR) {
    uint64_t address = (uintptr_t)info->si_addr;
    for (const struct hostfault_entry *e = table; e->base != END; e++) {
      if (address - e->base < e->reach) {
        describe(e, address);
        break;
      }
    }
  }
  if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) {
    sigaction(number, &previous, NULL);
    raise(number);
  } else if (previous.sa_flags & SA_SIGINFO) {
    previous.sa_sigaction(number, info, context);
  } else {
    previous.sa_handler(number);
  }
}

void hostfault_publish(struct hostfault_entry *entries) {
  if (atomic_exchange(&table, entries)) return;
  // The earlier handler runs under the mask and flags that it asked for. Go's threads
  // need the alternate stack whatever those say.
  sigaction(SIGSEGV, NULL, &previous);
  struct sigaction ours = previous;
  ours.sa_sigaction = on_fault;
  ours.sa_flags |= SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &ours, NULL);
}
