// Tasks that wait in the middle of a call, and the stacks that they wait on.

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "client.h"

static long status_number(const char *name) {
  FILE *status = fopen("/proc/self/status", "r");
  char line[256];
  while (fgets(line, sizeof line, status) && strncmp(line, name, strlen(name))) {}
  fclose(status);
  return atol(line + strlen(name) + 1);
}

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

// Each task blocks on newer ones. The tree is shallow but wide, and must take few stacks.
SCENARIO(blocking_tree) {
  struct call root = {n};
  start_fib(&root);
  CHECK(!finish(root.done));
  printf("%ld\n", root.result);
  CHECK(status_number("VmPTE") < 32 << 10); // Each stack ever made has 4 KiB of page table.
}

static void await_previous(void *frame) {
  AsyncToken **link = frame;
  CHECK(!finish(link[-1]));
  RT(EmplaceToken)(link[0]);
}

// The newest task of such a chain is the first to run.
static void start_chain(void *length) {
  long n = (long)length;
  AsyncToken **links = calloc(n + 1, sizeof *links);
  links[0] = trivial_task();
  for (long i = 1; i <= n; i++) {
    links[i] = RT(CreateToken)();
    RT(Execute)(&links[i], await_previous);
  }
  CHECK(!finish(links[n]));
  free(links);
}

// Each task blocks on an older one. A host thread starts them, and then a task.
SCENARIO(blocking_chain) {
  start_chain((void *)n);
  RT(Execute)((void *)n, start_chain);
  __mlir_runner_destroy();
}

static atomic_long started, finished;

static void await_gate(void *gate) {
  started++;
  RT(AwaitToken)(gate);
  finished++;
}

static AsyncToken *park_tasks(long n, long expected) {
  AsyncToken *gate = RT(CreateToken)();
  for (long i = 0; i < n; i++) RT(Execute)(gate, await_gate);
  while (started < expected) usleep(1000);
  return gate;
}

static void release_tasks(AsyncToken *gate, long n) {
  RT(EmplaceToken)(gate);
  while (finished < n) usleep(1000);
  drop(gate);
}

static long resident_kib(void) { return status_number("VmRSS") + status_number("VmPTE"); }

SCENARIO(many_parked) {
  CHECK(!finish(trivial_task()));
  long before = resident_kib();
  AsyncToken *gate = park_tasks(n, n);
  CHECK(!finish(trivial_task()));
  CHECK(status_number("Threads") < 2 * mlirAsyncRuntimGetNumWorkerThreads() + 20);
  CHECK(resident_kib() - before < 16 * n);
  release_tasks(gate, n);
}

// The address space has room for about 400 stacks.
static void limit_address_space(void) {
  CHECK(!finish(trivial_task()));
  struct rlimit space;
  getrlimit(RLIMIT_AS, &space);
  space.rlim_cur = 2 * status_number("VmSize") * 1024 + (4l << 30);
  CHECK(!setrlimit(RLIMIT_AS, &space));
}

SCENARIO(tree_on_few_stacks) {
  limit_address_space();
  scenario_blocking_tree(n);
}

// The tasks that hold all the stacks wait for one more.
SCENARIO(opener_on_few_stacks) {
  limit_address_space();
  AsyncToken *gate = RT(CreateToken)(), *all_queued = RT(CreateToken)();
  for (long i = 0; i < n; i++) RT(AwaitTokenAndExecute)(all_queued, gate, await_gate);
  RT(EmplaceToken)(all_queued);
  __mlir_runner_destroy();
  CHECK(started < n);
  RT(Execute)(gate, emplace);
  __mlir_runner_destroy();
  CHECK(finished == n);
}

SCENARIO(few_stacks) {
  limit_address_space();
  AsyncToken *gate = park_tasks(n, 200);
  usleep(50000);
  CHECK(started < n);
  release_tasks(gate, n);
  scenario_blocking_chain(n);
}

static __attribute__((noinline)) long use_stack(long bytes) {
  volatile char frame[4096] = {1};
  return bytes > 0 ? use_stack(bytes - sizeof frame - 64) + frame[0] : 0;
}

static size_t thread_stack_size(void) {
  pthread_attr_t attributes;
  size_t size;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &size);
  return size;
}

static void wait_then_use_stack(void *percent) {
  CHECK(!finish(trivial_task()));
  use_stack(thread_stack_size() / 100 * (long)percent);
}

// A task uses this percentage of the stack that a thread has.
SCENARIO(deep_stack) {
  RT(Execute)((void *)n, wait_then_use_stack);
  __mlir_runner_destroy();
}

// Makes madvise refuse MADV_GUARD_INSTALL, as Linux did before 6.13.
static void act_as_older_kernel(void) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 102, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

// More tasks wait than there can be guards, and the next still has one.
SCENARIO(older_kernel) {
  act_as_older_kernel();
  park_tasks(n, n);
  fputs("all are parked\n", stderr);
  AsyncToken *never = RT(CreateToken)();
  RT(Execute)((void *)105, wait_then_use_stack);
  RT(AwaitToken)(never);
}
