// Starting, ending, forking and being asked.

#include <signal.h>
#include <sys/wait.h>

#include "client.h"

static atomic_long finished;

// Outlasts its creator's next step, and starts another task as it ends.
static void linger(void *more) {
  usleep(2000);
  finished++;
  if (more) RT(Execute)(NULL, linger);
}

SCENARIO(hooks) {
  __mlir_runner_destroy();
  for (long i = 1; i <= n; i++) {
    (i % 2 ? __mlir_runner_init : __mlir_execution_engine_init)(NULL);
    RT(Execute)(&n, linger);
    (i % 2 ? __mlir_runner_destroy : __mlir_execution_engine_destroy)();
    CHECK(finished == 2 * i);
  }
}

static void block_then_speak(void *unused) {
  usleep(20000);
  CHECK(!finish(trivial_task()));
  puts("the task ended");
}

SCENARIO(outlive_main) { RT(Execute)(NULL, block_then_speak); }

static void await_forever(void *unused) { RT(AwaitToken)(RT(CreateToken)()); }

SCENARIO(blocked_at_exit) { RT(Execute)(NULL, await_forever); }

static void speak(void *unused) { puts("the task ended"); }

SCENARIO(suspended_at_exit) { RT(AwaitTokenAndExecute)(RT(CreateToken)(), NULL, speak); }

static void *await_forever_too(void *unused) {
  await_forever(NULL);
  return NULL;
}

// Another thread is there, but it sleeps for good too.
SCENARIO(all_blocked_at_exit) {
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, await_forever_too, NULL));
  RT(Execute)(NULL, await_forever);
}

static void *complete_later(void *token) {
  usleep(300000);
  RT(EmplaceToken)(token);
  return NULL;
}

static void await_then_speak(void *token) {
  RT(AwaitToken)(token);
  speak(NULL);
}

// A thread that has never used the runtime lets a parked task, or a suspended one, go on.
SCENARIO(completed_after_main) {
  AsyncToken *token = RT(CreateToken)();
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, complete_later, token));
  n ? RT(AwaitTokenAndExecute)(token, NULL, speak) : RT(Execute)(token, await_then_speak);
}

static AsyncToken *stop;

static void emplace_stop(void) { emplace(stop); }

// This handler is older than the runtime's, and so runs after it.
SCENARIO(completed_by_handler) {
  atexit(emplace_stop);
  stop = RT(CreateToken)();
  n ? RT(AwaitTokenAndExecute)(stop, NULL, speak) : RT(Execute)(stop, await_then_speak);
}

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

static void take_held_lock(void *unused) { pthread_mutex_lock(&held); }

SCENARIO(lock_held_at_exit) {
  pthread_mutex_lock(&held);
  RT(Execute)(NULL, take_held_lock);
}

// The program goes on after a runner's hook, and may yet complete what a task waits for.
SCENARIO(completed_after_hook) {
  AsyncToken *token = RT(CreateToken)();
  RT(Execute)(token, await_then_speak);
  __mlir_runner_destroy();
  puts("the hook returned");
  RT(EmplaceToken)(token);
  __mlir_runner_destroy();
}

static void call_exit(void *status) { exit((long)status); }

SCENARIO(exit_in_task) {
  RT(Execute)((void *)n, call_exit);
  await_forever(NULL);
}

SCENARIO(fork) {
  if (n) CHECK(!finish(trivial_task()));
  for (int uses = 0; uses < 2; uses++) {
    if (!fork()) exit(uses ? finish(trivial_task()) : 0);
    int status;
    wait(&status);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == uses);
  }
  CHECK(!finish(trivial_task()));
}

// A task's children run a program, use the runtime, and return to the scheduler.
static void start_children(void *done) {
  CHECK(WEXITSTATUS(system("exit 5")) == 5);
  for (int child = 0; child < 3; child++) {
    if (!fork()) {
      if (child == 0) execl("/bin/sh", "sh", "-c", "exit 6", NULL);
      if (child == 1) exit(finish(trivial_task()));
      return;
    }
    int status;
    wait(&status);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == (child ? 1 : 6));
  }
  emplace(done);
}

SCENARIO(fork_in_task) {
  AsyncToken *done = RT(CreateToken)();
  RT(Execute)(done, start_children);
  CHECK(!finish(done));
}

// Says when it is stuck on a group with one of three members finished and one missing.
SCENARIO(stuck) {
  AsyncGroup *group = RT(CreateGroup)(3);
  AsyncToken *done = trivial_task();
  RT(AwaitToken)(done);
  RT(AddTokenToGroup)(done, group);
  RT(AddTokenToGroup)(RT(CreateToken)(), group);
  CHECK(!RT(IsGroupError)(group));
  fputs("stuck\n", stderr);
  RT(AwaitAllInGroup)(group);
}

SCENARIO(leak) { RT(AwaitToken)(trivial_task()); }

// A token's waiter runs, and then the program fails.
SCENARIO(traced_failure) {
  AsyncToken *first = trivial_task(), *second = RT(CreateToken)();
  RT(AwaitTokenAndExecute)(first, second, emplace);
  RT(AwaitToken)(second);
  __mlir_runner_destroy();
  RT(EmplaceToken)(second);
}
