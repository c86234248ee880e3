// Programs that hold many threads: blocked tasks, and threads of their own.

#include "client.h"

struct call {
  long n, result;
  AsyncToken *done;
};

static void fib(void *frame);

static void start_fib(struct call *call) {
  call->done = RT(CreateToken)();
  RT(Execute)(call, fib);
}

static void fib(void *frame) {
  struct call *call = frame, a = {call->n - 1}, b = {call->n - 2};
  call->result = call->n;
  if (call->n > 1) {
    start_fib(&a);
    start_fib(&b);
    CHECK(!finish(a.done) && !finish(b.done));
    call->result = a.result + b.result;
  }
  RT(EmplaceToken)(call->done);
}

// Each task blocks on newer ones. The tree is shallow, but far wider than the thread limit.
SCENARIO(blocking_tree) {
  struct call root = {n};
  start_fib(&root);
  CHECK(!finish(root.done));
  printf("%ld\n", root.result);
}

static void await_previous(void *frame) {
  AsyncToken **link = frame;
  CHECK(!finish(link[-1]));
  RT(EmplaceToken)(link[0]);
}

// Each task blocks on an older one.
SCENARIO(blocking_chain) {
  AsyncToken **links = calloc(n + 1, sizeof *links);
  links[0] = trivial_task();
  for (long i = 1; i <= n; i++) {
    links[i] = RT(CreateToken)();
    RT(Execute)(&links[i], await_previous);
  }
  CHECK(!finish(links[n]));
}

static atomic_long started, finished;

static void await_gate(void *gate) {
  started++;
  RT(AwaitToken)(gate);
  finished++;
}

// Every place in the pool is taken by a blocked task before their token is completed.
SCENARIO(blocking_gate) {
  AsyncToken *gate = RT(CreateToken)();
  for (long i = 0; i < n; i++) RT(Execute)(gate, await_gate);
  while (started < 8192 + mlirAsyncRuntimGetNumWorkerThreads()) usleep(1000);
  RT(EmplaceToken)(gate);
  while (finished < n) usleep(1000);
}

static pthread_barrier_t all_here;

static void count(void *unused) { finished++; }

// It never awaits, which would serve its own mailbox.
static void *visit(void *guests) {
  for (long round = 1; round <= 3; round++) {
    RT(Execute)(NULL, count);
    while (finished < round * (long)guests) usleep(1000);
    pthread_barrier_wait(&all_here);
    usleep(30000); // long enough to be taken for idle
  }
  return NULL;
}

static void stay_awake(void *tasks) {
  while (finished < (long)tasks) usleep(1000);
}

// Threads post, fall idle and post again; then new ones take over their mailboxes.
SCENARIO(guests) {
  pthread_t threads[n];
  pthread_barrier_init(&all_here, NULL, n);
  for (int generation = 0; generation < 2; generation++) {
    finished = 0;
    RT(Execute)((void *)(3 * n), stay_awake);
    for (long i = 0; i < n; i++) CHECK(!pthread_create(&threads[i], NULL, visit, (void *)n));
    for (long i = 0; i < n; i++) pthread_join(threads[i], NULL);
    __mlir_runner_destroy();
  }
}
