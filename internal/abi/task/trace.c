// Passes what package object reports on to the trace.

#include "_cgo_export.h"
#include "internal.h"

void trace_completing(async_handle h) { goTraceComplete(own_thread(), h); }
void trace_joining(async_handle member) { goTraceJoin(own_thread(), member); }
