// The table of the driver's entry points. An absent one is null.
#ifndef CUASYNC_TABLE_H
#define CUASYNC_TABLE_H

#include "libcuda.h"

#define NV_DECLARE_ENTRY(name, suffix, version, parameters) nv_result(*name) parameters;

extern __attribute__((visibility("hidden"))) struct nv_table {
  NV_SYMBOLS(NV_DECLARE_ENTRY)
} nv;

#endif
