// Times the functions of launch.mlir, whose main calls serve.

#include "worker.h"

typedef void queue_function(void *stream, void *buffer, int32_t integer, float real);
queue_function queue0, queue4, queue32;
void launch_and_wait(void *buffer, int32_t integer, float real);

static void queued(struct job *job, int count) {
  queue_function *queue = job->size == 0 ? queue0 : job->size == 4 ? queue4 : queue32;
  while (count--) queue(job->stream, job->buffer, job->integer, job->real);
}

static void synchronous(struct job *job, int count) {
  while (count--) launch_and_wait(job->buffer, job->integer, job->real);
}

const struct scenario scenarios[] = {{"queued", queued}, {"sync", synchronous}, {0}};
