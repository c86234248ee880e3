// Valid programs of awkward shapes.

#include <sched.h>
#include <sys/resource.h>

#include "client.h"

// A link stores nothing but its place in this array.
static AsyncToken **links;

static void pass_on(void *frame) {
  AsyncToken **link = frame;
  bool failed = RT(IsTokenError)(link[-1]);
  drop(link[-1]);
  (failed ? RT(SetTokenError) : RT(EmplaceToken))(link[0]);
}

SCENARIO(chain) {
  links = calloc(n + 1, sizeof *links);
  for (int fails = 0; fails < 2; fails++) {
    links[0] = RT(CreateToken)();
    for (long i = 1; i <= n; i++) {
      links[i] = RT(CreateToken)();
      RT(AwaitTokenAndExecute)(links[i - 1], &links[i], pass_on);
    }
    (fails ? RT(SetTokenError) : RT(EmplaceToken))(links[0]);
    CHECK(finish(links[n]) == fails);
  }
}

struct level {
  long below;
  AsyncToken *done;
};

static void descend(void *frame) {
  struct level *level = frame;
  AsyncToken *done = level->done;
  if (level->below) {
    struct level next = {level->below - 1, RT(CreateToken)()};
    RT(Execute)(&next, descend);
    CHECK(!finish(next.done));
  }
  RT(EmplaceToken)(done);
}

SCENARIO(nest) {
  struct level top = {n, RT(CreateToken)()};
  descend(&top);
  CHECK(!finish(top.done));
}

// More waiters on one token than one release queues.
SCENARIO(many_waiters) {
  AsyncToken *gate = RT(CreateToken)();
  AsyncGroup *all = RT(CreateGroup)(2 * n);
  for (long i = 0; i < n; i++) {
    AsyncToken *token = RT(CreateToken)();
    RT(AwaitTokenAndExecute)(gate, token, emplace);
    RT(AddTokenToGroup)(token, all);
    RT(AddTokenToGroup)(gate, all);
    drop(token);
  }
  RT(EmplaceToken)(gate);
  RT(AwaitAllInGroup)(all);
  CHECK(!RT(IsGroupError)(all) && !finish(gate));
  drop(all);
}

static atomic_long arrived;

static void arrive_and_spin(void *count) {
  for (arrived++; arrived < (long)count;) sched_yield();
}

// Every worker and the main thread run at once.
SCENARIO(all_workers) {
  long workers = mlirAsyncRuntimGetNumWorkerThreads();
  for (long i = 0; i < workers; i++) RT(Execute)((void *)(workers + 1), arrive_and_spin);
  arrive_and_spin((void *)(workers + 1));
}

static atomic_bool released;

static void complete_and_spin(void *token) {
  usleep(1000); // Either order must work; this one makes the waiter sleep.
  RT(EmplaceToken)(token);
  while (!released) sched_yield();
}

// A task completes a token, and then waits for what the token's waiter does next.
SCENARIO(handshake) {
  AsyncToken *started = RT(CreateToken)();
  RT(Execute)(started, complete_and_spin);
  CHECK(!finish(started));
  released = true;
}

static void set_error(void *token) { RT(SetTokenError)(token); }

SCENARIO(early_group_error) {
  for (long i = 0; i < n; i++) {
    AsyncGroup *group = RT(CreateGroup)(2);
    AsyncToken *member = RT(CreateToken)();
    RT(AddTokenToGroup)(member, group);
    CHECK(!RT(IsGroupError)(group));
    RT(Execute)(member, set_error);
    CHECK(finish(member) && RT(IsGroupError)(group));
    drop(group); // never filled
  }
}

static struct rusage usage(void) {
  struct rusage u;
  getrusage(RUSAGE_SELF, &u);
  return u;
}

static void churn(long tokens) {
  for (long i = 0; i < tokens; i += 1000) {
    AsyncGroup *group = RT(CreateGroup)(101); // one short, and dropped unawaited
    for (int k = 0; k < 100; k++) {
      AsyncToken *token = trivial_task();
      RT(AddTokenToGroup)(token, group);
      k == 99 ? (void)finish(token) : drop(token);
    }
    drop(group);
    for (int k = 0; k < 900; k++) {
      AsyncValue *value = RT(CreateValue)(k ? 8 : 64);
      RT(EmplaceValue)(value);
      drop(value);
    }
  }
}

// Leaking even one slot in a hundred would add 15 MB over 50 million.
SCENARIO(flat_memory) {
  churn(n / 10);
  long before = usage().ru_maxrss;
  churn(n);
  fprintf(stderr, "peak memory went from %ld to %ld KiB\n", before, usage().ru_maxrss);
  CHECK(usage().ru_maxrss - before < 8 << 10);
}

// Threads that are asleep for good make no context switches.
SCENARIO(idle) {
  CHECK(!finish(trivial_task()));
  for (long tries = 0;; tries++) {
    CHECK(tries < n);
    struct rusage before = usage();
    usleep(100000);
    struct rusage after = usage();
    if (after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw <= 2 &&
        after.ru_utime.tv_sec == before.ru_utime.tv_sec && after.ru_utime.tv_usec - before.ru_utime.tv_usec < 5000)
      return;
  }
}

struct frame {
  size_t size;
  AsyncToken *done;
  unsigned char bytes[];
};

static void check_and_free(void *argument) {
  struct frame *frame = argument;
  for (size_t i = 0; i < frame->size; i++) CHECK(frame->bytes[i] == (unsigned char)frame->size);
  emplace(frame->done);
  cuasyncFreeFrame(frame);
}

// Frames of every size and alignment are freed by workers, and none overlaps another.
SCENARIO(frames) {
  unsigned seed = 1;
  for (int round = 0; round < 4; round++) {
    AsyncToken *gate = RT(CreateToken)();
    AsyncGroup *all = RT(CreateGroup)(n);
    for (long i = 0; i < n; i++) {
      size_t size = rand_r(&seed) % 700, alignment = 8 << (i % 4 ? 0 : rand_r(&seed) % 8);
      struct frame *frame = cuasyncAllocateFrame(alignment, sizeof *frame + size);
      CHECK((uintptr_t)frame % alignment == 0);
      *frame = (struct frame){size, RT(CreateToken)()};
      memset(frame->bytes, size, size);
      RT(AddTokenToGroup)(frame->done, all);
      drop(frame->done);
      RT(AwaitTokenAndExecute)(gate, frame, check_and_free);
    }
    emplace(gate);
    RT(AwaitAllInGroup)(all);
    drop(all);
    drop(gate);
  }
  cuasyncFreeFrame(NULL);
}

static int ends[2];

static void consume(void *unused) { CHECK(write(ends[1], "x", 1) == 1); }

// It completes a token, and then blocks in the kernel until that token's waiter has run.
static void produce(void *rounds) {
  for (long i = 0; i < (long)rounds; i++) {
    AsyncToken *token = RT(CreateToken)();
    RT(AwaitTokenAndExecute)(token, NULL, consume);
    usleep(i % 200);
    RT(EmplaceToken)(token);
    CHECK(read(ends[0], &(char){0}, 1) == 1);
    drop(token);
  }
}

SCENARIO(producer_blocks) {
  CHECK(!pipe(ends));
  RT(Execute)((void *)n, produce);
  __mlir_runner_destroy();
}

static atomic_bool stop;

static void set_stop(void *unused) { stop = true; }

static void run_until_stopped(void *unused) {
  if (!stop) RT(Execute)(NULL, run_until_stopped);
}

static void start_both(void *unused) {
  RT(Execute)(NULL, set_stop);
  RT(Execute)(NULL, run_until_stopped);
}

// An endless chain of newer tasks starves neither an older task nor a host thread's.
SCENARIO(fairness) {
  RT(Execute)(NULL, start_both);
  __mlir_runner_destroy();
  stop = false;
  RT(Execute)(NULL, run_until_stopped);
  usleep(1000);
  RT(Execute)(NULL, set_stop);
  __mlir_runner_destroy();
}
