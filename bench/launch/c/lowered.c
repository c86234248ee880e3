// Times the functions of launch.mlir, whose main calls serve.

#include "worker.h"

typedef void queue_function(void *stream, void *buffer, int32_t integer, float real);
queue_function queue0, queue4, queue32, queue_hundred;
void *capture_hundred(void *stream, void *buffer, int32_t integer, float real);
void launch_graph(void *graph, void *stream);
void launch_and_wait(void *buffer, int32_t integer, float real);

static void queued(struct job *job, int count) {
  queue_function *queue = job->size == 0 ? queue0 : job->size == 4 ? queue4 : queue32;
  while (count--) queue(job->stream, job->buffer, job->integer, job->real);
}

static void synchronous(struct job *job, int count) {
  while (count--) launch_and_wait(job->buffer, job->integer, job->real);
}

static void hundred_launches(struct job *job, int count) {
  while (count--) queue_hundred(job->stream, job->buffer, job->integer, job->real);
}

// replay captures its graph while it first warms up. The kernels never use their buffer.
static void replay(struct job *job, int count) {
  static void *graph;
  if (!graph) graph = capture_hundred(job->stream, job->buffer, job->integer, job->real);
  while (count--) launch_graph(graph, job->stream);
}

const struct scenario scenarios[] = {
    {"queued", queued}, {"sync", synchronous}, {"hundred", hundred_launches}, {"graph", replay}, {0},
};
