// Programs with threads of their own, and tasks that depend on their thread.

#include "client.h"

int omp_get_level(void), omp_get_thread_num(void);

static atomic_long finished;
static pthread_barrier_t all_here;

static void count(void *unused) { finished++; }

// It never awaits.
static void *visit(void *hosts) {
  for (long round = 1; round <= 3; round++) {
    RT(Execute)(NULL, count);
    while (finished < round * (long)hosts) usleep(1000);
    pthread_barrier_wait(&all_here);
    usleep(30000); // long enough to be taken for idle
  }
  return NULL;
}

static void stay_awake(void *tasks) {
  while (finished < (long)tasks) usleep(1000);
}

// Threads start tasks, fall idle and start more; then new ones take over their queues.
SCENARIO(host_threads) {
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

static __thread long mine;

static void overwrite_then_emplace(void *token) {
  mine = -1;
  emplace(token);
}

// Returns a token that is completed by a task, which spoils its thread's variable.
static AsyncToken *spoiler(void) {
  AsyncToken *token = RT(CreateToken)();
  RT(Execute)(token, overwrite_then_emplace);
  return token;
}

struct locked {
  pid_t thread;
  AsyncToken *awaited, *done;
};

static void after_suspension(void *frame) {
  struct locked *task = frame;
  CHECK(gettid() == task->thread && mine == task->thread);
  cuasyncUnlockThread();
  drop(task->awaited);
  emplace(task->done);
}

static void lock_and_wait(void *frame) {
  struct locked *task = frame;
  cuasyncLockThread();
  cuasyncLockThread();
  mine = task->thread = gettid();
  cuasyncUnlockThread();
  CHECK(!finish(spoiler()) && gettid() == task->thread && mine == task->thread);
  RT(AwaitTokenAndExecute)(task->awaited = spoiler(), task, after_suspension);
}

SCENARIO(lock_thread) {
  struct locked tasks[n];
  for (long i = 0; i < n; i++) {
    tasks[i].done = RT(CreateToken)();
    RT(Execute)(&tasks[i], lock_and_wait);
  }
  for (long i = 0; i < n; i++) CHECK(!finish(tasks[i].done));
}

SCENARIO(unlock_thread) { cuasyncUnlockThread(); }

struct region {
  long below;
  AsyncToken *done;
};

// Each task's first OpenMP thread waits, inside the region, for a task that opens one too.
static void open_region(void *frame) {
  struct region *task = frame;
  atomic_int members = 0;
  CHECK(omp_get_level() == 0);
#pragma omp parallel num_threads(2)
  {
    if (task->below && omp_get_thread_num() == 0) {
      struct region inner = {task->below - 1, RT(CreateToken)()};
      RT(Execute)(&inner, open_region);
      CHECK(!finish(inner.done) && omp_get_level() == 1);
    }
    members += 1 + omp_get_thread_num();
  }
  CHECK(members == 3);
  emplace(task->done);
}

SCENARIO(openmp) {
  struct region top = {n, RT(CreateToken)()};
  RT(Execute)(&top, open_region);
  CHECK(!finish(top.done));
}

// The region's other thread waits, while the task's own stands at the region's barrier.
static void wait_in_second_thread(void *done) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) CHECK(!finish(trivial_task()));
  emplace(done);
}

SCENARIO(openmp_member) {
  AsyncToken *done[n];
  for (long i = 0; i < n; i++) RT(Execute)(done[i] = RT(CreateToken)(), wait_in_second_thread);
  for (long i = 0; i < n; i++) CHECK(!finish(done[i]));
}

static cpu_set_t all_cores;

static void check_cores(void *done) {
  for (int i = 0; i < 100; i++) {
    cpu_set_t cores;
    CHECK(!sched_getaffinity(0, sizeof cores, &cores) && CPU_EQUAL(&cores, &all_cores));
    if (i == 80) emplace(done);
    if (i % 20 == 0) sched_yield();
  }
}

// The runtime moves workers between cores. A task must never see that, or the threads that
// it starts would be confined for good.
SCENARIO(affinity) {
  CHECK(!sched_getaffinity(0, sizeof all_cores, &all_cores));
  for (long i = 0; i < n; i++) {
    AsyncToken *done = RT(CreateToken)();
    RT(Execute)(done, check_cores);
    CHECK(!finish(done));
  }
}
