#define _GNU_SOURCE
#include "worker.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_THREADS = 64, THREADS_START_MILLISECONDS = 50 };

struct request {
  const struct scenario *scenario;
  int size, threads, batch, samples;
  pthread_barrier_t start;
};

struct share {
  struct request *request;
  double *samples;
  uint64_t driver_calls;
};

// driver_calls is this thread's count from the empty driver; other drivers keep none. Its name
// comes from outside, as cuasync takes a program that has that name for a user of the driver.
static uint64_t driver_calls(void) {
  const char *name = getenv("BENCH_DRIVER");
  void *driver = name ? dlopen(name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!driver) return 0;
  uint64_t (*count)(void) = dlsym(driver, "empty_driver_calls");
  dlclose(driver);
  return count ? count() : 0;
}

static double take_sample(const struct request *r, struct job *job) {
  double sample;
  if (r->scenario->sample) {
    sample = r->scenario->sample(job);
  } else {
    int64_t start = nanoseconds();
    r->scenario->repeat(job, r->batch);
    sample = (double)(nanoseconds() - start) / r->batch;
  }
  job_drain(job);
  return sample;
}

// count_driver_calls runs one more batch, so that counting is off the clock.
static uint64_t count_driver_calls(const struct request *r, struct job *job) {
  uint64_t before = driver_calls();
  if (!before || !r->scenario->repeat) return 0;
  r->scenario->repeat(job, r->batch);
  uint64_t made = driver_calls() - before;
  job_drain(job);
  return made;
}

static void *run_share(void *argument) {
  struct share *share = argument;
  struct request *r = share->request;
  struct job job = {.size = r->size, .kernel = r->size == 0 ? "k0" : r->size == 32 ? "k32" : "k4"};
  void *pattern[] = {&job.buffer, &job.buffer, &job.integer, &job.real};
  for (int i = 0; i < MAX_ARGUMENTS; i++) job.arguments[i] = pattern[i % 4];
  job_open(&job);
  for (int i = 0; i < r->samples / 4; i++) take_sample(r, &job);
  pthread_barrier_wait(&r->start);
  for (int i = 0; i < r->samples; i++) share->samples[i] = take_sample(r, &job);
  share->driver_calls = count_driver_calls(r, &job);
  job_close(&job);
  return NULL;
}

// How long let_run has slept for this request, and the CPU time meanwhile.
static double asleep, busy;

static void answer(struct request *r) {
  asleep = busy = 0;
  int total = r->threads * r->samples;
  double *samples = calloc(total, sizeof *samples);
  if (!samples || r->threads > MAX_THREADS) die("the request is too large");
  struct share shares[MAX_THREADS];
  pthread_t threads[MAX_THREADS];
  pthread_barrier_init(&r->start, NULL, r->threads);
  for (int i = 0; i < r->threads; i++) {
    shares[i] = (struct share){r, samples + i * r->samples};
    if (pthread_create(&threads[i], NULL, run_share, &shares[i])) die("cannot start a thread");
  }
  for (int i = 0; i < r->threads; i++) pthread_join(threads[i], NULL);
  pthread_barrier_destroy(&r->start);

  printf("{\"Samples\":[");
  for (int i = 0; i < total; i++) printf("%s%.2f", i ? "," : "", samples[i]);
  printf("],\"Counts\":{");
  if (shares[0].driver_calls) printf("\"driver-calls/op\":%g", (double)shares[0].driver_calls / r->batch);
  else if (asleep) printf("\"cores\":%g", busy / asleep);
  printf("}}\n");
  fflush(stdout);
  free(samples);
}

static sem_t woken;
static _Atomic int64_t woken_at;

void serve(void) {
  sem_init(&woken, 0, 0);
  char name[64];
  struct request r;
  while (scanf("%63s %d %d %d %d", name, &r.size, &r.threads, &r.batch, &r.samples) == 5) {
    for (r.scenario = scenarios; r.scenario->name && strcmp(r.scenario->name, name);) r.scenario++;
    if (!r.scenario->name) die("there is no scenario %s", name);
    answer(&r);
  }
}

void wake(void *unused) {
  woken_at = nanoseconds();
  sem_post(&woken);
}

// release opens the gate, waits for that many calls of wake, and returns the time
// from the opening to the last.
static int64_t release(struct gate *gate, int waiters) {
  if (sem_trywait(&woken) == 0) die("a continuation ran before its kernel ended");
  int64_t opened_at = nanoseconds();
  gate->open = 1;
  while (waiters > 0) waiters -= sem_wait(&woken) == 0;
  return woken_at - opened_at;
}

void let_run(struct job *job, struct gate *gate) {
  gate_await_kernel(gate);
  int64_t start = nanoseconds();
  if (job->size >= SHORTEST_SLEEP_MICROSECONDS) {
    clock_t before = clock();
    sleep_milliseconds(job->size / 1000);
    busy += (clock() - before) * 1e9 / CLOCKS_PER_SEC;
    asleep += nanoseconds() - start;
  }
  while (nanoseconds() < start + job->size * 1000ll) continue;
}

double wake_latency(struct job *job, struct gate *gate) {
  let_run(job, gate);
  return release(gate, 1);
}

double waiting_threads(struct job *job, struct gate *gate) {
  gate_await_kernel(gate);
  sleep_milliseconds(THREADS_START_MILLISECONDS);
  FILE *status = fopen("/proc/self/status", "r");
  char line[256];
  int threads = 0;
  while (status && fgets(line, sizeof line, status)) sscanf(line, "Threads: %d", &threads);
  if (!threads) die("/proc/self/status gives no thread count");
  fclose(status);
  release(gate, job->size);
  return threads;
}
