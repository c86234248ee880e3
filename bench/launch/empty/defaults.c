// Every call of the NVIDIA back end succeeds, unless empty.c has more to say.

#include "empty.h"

// Like a driver from before CUDA 12.4 this one has no cuFuncGetParamInfo, so the
// back end reads the parameters from the PTX when it loads a kernel.
#define cuFuncGetParamInfo no_parameter_info

#define DEFAULT(name, suffix, version, parameters) \
  __attribute__((weak)) nv_result name##suffix(void) { return done(); }
NV_SYMBOLS(DEFAULT)
