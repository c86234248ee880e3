// What the runtime leaves to its host: signals and the float mode.

#include <fenv.h>
#include <signal.h>

#include "client.h"

static void check_blocked(void *token) {
  sigset_t blocked;
  pthread_sigmask(SIG_SETMASK, NULL, &blocked);
  CHECK(sigismember(&blocked, SIGTERM) && sigismember(&blocked, SIGCHLD) && !sigismember(&blocked, SIGINT));
  if (token) emplace(token);
}

SCENARIO(sigwait) {
  sigset_t wanted;
  sigemptyset(&wanted);
  for (int *s = (int[]){SIGTERM, SIGUSR1, SIGCHLD, 0}; *s; s++) sigaddset(&wanted, *s);
  pthread_sigmask(SIG_BLOCK, &wanted, NULL);
  AsyncToken *token = RT(CreateToken)();
  RT(Execute)(token, check_blocked);
  CHECK(!finish(token));
  check_blocked(NULL);
  int got;
  kill(getpid(), n);
  usleep(20000); // A thread that does not block the signal would take it now.
  CHECK(!sigwait(&wanted, &got) && got == n);
}

static __attribute__((noinline)) void crash_after_wait(void *signal) {
  CHECK(!finish(trivial_task()));
  int ends[2];
  if ((long)signal == SIGABRT) abort();
  if ((long)signal == SIGPIPE) CHECK(!pipe(ends) && !close(ends[0]) && write(ends[1], "x", 1) == 1);
  *(volatile char *)signal = 1;
}

static void crashing_task(void *signal) {
  crash_after_wait(signal);
  puts("the task survived");
}

SCENARIO(crash) {
  RT(Execute)((void *)n, crashing_task);
  __mlir_runner_destroy();
}

static volatile float one = 1, tiny = 1e-20f;

static void check_rounds_up(void *token) {
  CHECK(fegetround() == FE_UPWARD && one + tiny > one);
  fesetround(FE_DOWNWARD); // The next task must not inherit this.
  emplace(token);
}

SCENARIO(float_mode) {
  fesetround(FE_UPWARD);
  for (long i = 0; i < n; i++) {
    AsyncToken *token = RT(CreateToken)();
    fesetround(FE_TOWARDZERO);
    RT(Execute)(token, check_rounds_up);
    CHECK(!finish(token) && fegetround() == FE_TOWARDZERO);
  }
}
