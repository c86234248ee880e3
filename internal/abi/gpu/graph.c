// The entry points for graphs.

#include "../process/process.h"
#include "_cgo_export.h"
#include "gpu.h"

void cuasyncBeginCapture(gpu_handle stream) {
  CUASYNC_ENTER();
  if (stream <= 2) return misuse("cuasyncBeginCapture: the default stream cannot capture a graph; use one from mgpuStreamCreate");
  goBeginCapture(gpu_stream(stream));
}

gpu_handle cuasyncEndCapture(gpu_handle stream) {
  CUASYNC_ENTER();
  return goEndCapture(gpu_stream(stream));
}

void cuasyncLaunchGraph(gpu_handle graph, gpu_handle stream) {
  CUASYNC_ENTER();
  stream = gpu_stream(stream);
  WAIT_WHILE(goLaunchGraph(graph, stream));
}

void cuasyncDestroyGraph(gpu_handle graph) {
  if (!in_forked_child) goDestroyGraph(graph);
}
