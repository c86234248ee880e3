// The jobs of the two workers that run on libcuasync.so.

#include "mgpu.h"
#include "worker.h"

void job_open(struct job *job) {
  job->stream = mgpuStreamCreate();
  job->buffer = mgpuMemAlloc(256, job->stream, false);
}

void job_drain(struct job *job) { mgpuStreamSynchronize(job->stream); }

void job_close(struct job *job) {
  mgpuMemFree(job->buffer, job->stream);
  mgpuStreamDestroy(job->stream);
}
