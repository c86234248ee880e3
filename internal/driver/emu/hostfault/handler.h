#pragma once

#include <stdint.h>

// An allocation. Addresses from base up to base + reach are taken to be meant for it.
// An unused entry has a reach of zero.
struct hostfault_entry {
  uint64_t base, size, reach;
  char kind[23];
  uint8_t freed;
};

// Returns a zeroed table of that many entries, or NULL. It is never freed, since the
// handler may be reading it.
struct hostfault_entry *hostfault_new_table(uint32_t count);

// Makes a table the one that the handler reads. The first call installs the handler.
void hostfault_publish(struct hostfault_entry *entries);
