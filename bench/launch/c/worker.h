// A worker takes one request to a line on standard input, and answers each with a
// line of samples. bench/internal/worker describes the exchange.
#ifndef BENCH_WORKER_H
#define BENCH_WORKER_H

#include <stddef.h>

#include "common.h"

// These agree with bench/internal/worker.
enum { MAX_ARGUMENTS = 32, GRAPH_KERNELS = 100, ALLOCATION_BYTES = 1 << 20, WAITED_EVENTS = 100 };
enum { SHORTEST_SLEEP_MICROSECONDS = 1000 };

// A job is one thread's share of a request.
struct job {
  int size;           // the kernel's arguments; for a gate, microseconds or waiters
  const char *kernel; // k0, k4 or k32
  void *stream, *buffer;
  int32_t integer;
  float real;
  void *arguments[MAX_ARGUMENTS]; // point at the three fields above
};

// A scenario has one of two forms: the worker times repeat, or sample returns a
// figure of its own.
struct scenario {
  const char *name;
  void (*repeat)(struct job *, int count);
  double (*sample)(struct job *);
};

// Each worker defines these. The table ends with an empty row. job_open sets the
// stream and the buffer, and job_drain waits for the stream, off the clock.
extern const struct scenario scenarios[];
void job_open(struct job *);
void job_drain(struct job *);
void job_close(struct job *);

// serve answers requests until its input ends.
void serve(void);

// let_run lets the gate kernel run for job->size microseconds. Through a long one it
// sleeps, and notes the CPU time that the process takes meanwhile.
void let_run(struct job *, struct gate *);

// wake_latency calls that, opens the gate,
// and returns the nanoseconds until something calls wake.
double wake_latency(struct job *, struct gate *);
void wake(void *unused);

// waiting_threads returns the threads in the process while job->size waiters are
// held by the gate. It then opens the gate, and waits until each has called wake.
double waiting_threads(struct job *, struct gate *);

#endif
