// Asks the driver what its documentation leaves open. "probes NAME" prints one line
// for each finding: a question, a tab and the answer.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver.h"

enum { HOLD_MILLISECONDS = 250, LARGE_BYTES = 32 << 20, QUEUE_LIMIT = 20000 };

static FILE *findings; // standard output, which the printf probe takes for itself
static nv_stream busy, idle;

static void report(const char *question, const char *answer) {
  fprintf(findings, "%s\t%s\n", question, answer);
  fflush(findings);
}

static const char *yes_or_no(bool yes) { return yes ? "yes" : "no"; }

// A hold keeps a kernel running on the busy stream for a while.
struct hold {
  struct gate *gate;
  pthread_t opener;
};

static void *open_later(void *gate) {
  sleep_milliseconds(HOLD_MILLISECONDS);
  ((struct gate *)gate)->open = 1;
  return NULL;
}

static struct hold hold_begin(void) {
  struct hold hold = {block_stream(busy)};
  gate_await_kernel(hold.gate);
  if (pthread_create(&hold.opener, NULL, open_later, hold.gate)) die("cannot start a thread");
  return hold;
}

// hold_end reports whether the hold ran out before the caller got here.
static bool hold_end(struct hold hold) {
  bool ran_out = hold.gate->open;
  pthread_join(hold.opener, NULL);
  CHECK(cuCtxSynchronize());
  return ran_out;
}

#define WAITS(what, call)                                                                \
  do {                                                                                   \
    struct hold hold = hold_begin();                                                     \
    CHECK(call);                                                                         \
    report("Does " what " wait for a running kernel?", yes_or_no(hold_end(hold)));       \
  } while (0)

static void probe_memory(void) {
  nv_address small, neighbour, large;
  void *pinned;
  static char pageable[256];
  CHECK(cuMemAlloc(&small, sizeof pageable));
  CHECK(cuMemAlloc(&neighbour, sizeof pageable));
  WAITS("cuStreamSynchronize on its stream (a control: it must)", cuStreamSynchronize(busy));
  WAITS("cuStreamSynchronize on another stream (a control: it must not)", cuStreamSynchronize(idle));
  WAITS("cuMemAlloc of 32 MiB", cuMemAlloc(&large, LARGE_BYTES));
  WAITS("cuMemFree of 32 MiB that the kernel does not use", cuMemFree(large));
  WAITS("cuMemFree of 256 bytes that the kernel does not use", cuMemFree(small));
  WAITS("cuMemHostAlloc", cuMemHostAlloc(&pinned, LARGE_BYTES, 0));
  WAITS("cuMemFreeHost", cuMemFreeHost(pinned));
  WAITS("cuMemHostRegister", cuMemHostRegister(pinned = gate_new(), GATE_BYTES, 0));
  WAITS("cuMemHostUnregister", cuMemHostUnregister(pinned));
  WAITS("cuMemcpyAsync of 256 pageable bytes to the device, on its stream,",
        cuMemcpyAsync(neighbour, (nv_address)pageable, sizeof pageable, busy));
  WAITS("cuMemcpyAsync to 256 pageable bytes, on its stream,",
        cuMemcpyAsync((nv_address)pageable, neighbour, sizeof pageable, busy));
}

static void probe_modules(void) {
  const void *image = cubin();
  nv_module loaded;
  nv_function function;
  nv_stream stream;
  WAITS("cuModuleLoadData", cuModuleLoadData(&loaded, image));
  WAITS("a kernel's first cuModuleGetFunction", cuModuleGetFunction(&function, loaded, "k0"));
  WAITS("a kernel's first launch, on another stream,", cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, idle, NULL, NULL));
  WAITS("cuModuleUnload", cuModuleUnload(loaded));
  WAITS("cuStreamCreate", cuStreamCreate(&stream, NV_STREAM_NON_BLOCKING));
}

static nv_function noop;
static nv_event event;

static void queue_launch(void) { launch(noop, busy, NULL); }
static void queue_record(void) { CHECK(cuEventRecord(event, busy)); }

// depth queues behind a running kernel until one call takes a good part of the hold.
static void depth(const char *question, void (*queue)(void)) {
  queue();
  struct hold hold = hold_begin();
  int count = 0;
  bool blocked = false;
  while (!hold.gate->open && count < QUEUE_LIMIT) {
    int64_t start = nanoseconds();
    queue();
    blocked = hold.gate->open && nanoseconds() - start > HOLD_MILLISECONDS * 1000000ll / 4;
    count += !blocked;
  }
  hold_end(hold);
  char answer[32];
  snprintf(answer, sizeof answer, blocked ? "%d" : "at least %d", count);
  report(question, answer);
}

static void probe_queue(void) {
  noop = kernel_named("k0");
  CHECK(cuEventCreate(&event, NV_EVENT_DISABLE_TIMING));
  depth("How many launches fit behind a running kernel before the host blocks?", queue_launch);
  depth("How many event records fit there?", queue_record);
}

static const char printing_ptx[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".extern .func (.param .b32 status) vprintf(.param .b64 format, .param .b64 values);\n"
    ".global .align 1 .b8 text[3] = {42, 10, 0};\n"
    ".visible .entry print() {\n"
    "  .reg .b64 %text, %none;\n"
    "  .param .b64 format;\n  .param .b64 values;\n  .param .b32 status;\n"
    "  cvta.global.u64 %text, text;\n"
    "  mov.u64 %none, 0;\n"
    "  st.param.b64 [format], %text;\n"
    "  st.param.b64 [values], %none;\n"
    "  call.uni (status), vprintf, (format, values);\n"
    "  ret;\n"
    "}\n";

static off_t printed_bytes(void) {
  struct stat output;
  fflush(stdout);
  if (fstat(STDOUT_FILENO, &output)) die("cannot examine the captured output");
  return output.st_size;
}

static nv_result query_stream(void) { return cuStreamQuery(busy); }
static nv_result query_event(void) { return cuEventQuery(event); }
static nv_result await_event(void) { return cuEventSynchronize(event); }

// The runtime flushes printf so: it finds the event complete, and only then synchronizes it.
static nv_result await_complete_event(void) {
  nv_result status = query_event();
  return status == NV_SUCCESS ? await_event() : status;
}

// flushes reports whether a kernel's text is out once finish has seen the kernel end.
static void flushes(const char *question, nv_function print, nv_result (*finish)(void)) {
  off_t before = printed_bytes();
  launch(print, busy, NULL);
  queue_record();
  nv_result status;
  while ((status = finish()) == ERROR_NOT_READY) continue;
  CHECK(status);
  bool flushed = printed_bytes() > before;
  CHECK(cuCtxSynchronize());
  if (printed_bytes() == before) die("the kernel printed nothing, even after cuCtxSynchronize");
  report(question, yes_or_no(flushed));
}

static void probe_printf(void) {
  if (dup2(memfd_create("printf", 0), STDOUT_FILENO) < 0) die("cannot capture standard output");
  nv_module loaded;
  nv_function print;
  CHECK(cuModuleLoadData(&loaded, printing_ptx));
  CHECK(cuModuleGetFunction(&print, loaded, "print"));
  CHECK(cuEventCreate(&event, NV_EVENT_DISABLE_TIMING));
  flushes("Does a successful cuStreamQuery flush device printf?", print, query_stream);
  flushes("Does a successful cuEventQuery flush it?", print, query_event);
  flushes("Does cuEventSynchronize flush it (a control: it must)?", print, await_event);
  flushes("Does cuEventSynchronize of an event that is already complete flush it (cuasync relies on that)?", print,
          await_complete_event);
}

// kernel_can_use runs the gate kernel, already open, on the memory.
static const char *kernel_can_use(struct gate *gate) {
  gate_shut(gate);
  gate->open = 1;
  launch(kernel_named("gate"), busy, (void *[]){&gate});
  nv_result status = cuStreamSynchronize(busy);
  return status == NV_SUCCESS ? yes_or_no(gate->entered) : result_name(status);
}

static void probe_register(void) {
  char *first = (char *)gate_new() + 64, *second = first + 1024;
  CHECK(cuMemHostRegister(first, 256, 0));
  nv_result both = cuMemHostRegister(second, 256, 0);
  report("What does registering a second, disjoint range in one page return?", result_name(both));
  report("What does registering an overlapping range return?", result_name(cuMemHostRegister(first + 128, 256, 0)));
  if (both != NV_SUCCESS) return;
  CHECK(cuMemHostUnregister(first));
  report("Can a kernel use the second range once the first is unregistered?", kernel_can_use((struct gate *)second));
}

int main(int count, char **arguments) {
  static const struct {
    const char *name;
    void (*run)(void);
  } probes[] = {
      {"memory", probe_memory}, {"modules", probe_modules},   {"queue", probe_queue},
      {"printf", probe_printf}, {"register", probe_register},
  };
  for (size_t i = 0; count == 2 && i < sizeof probes / sizeof *probes; i++) {
    if (strcmp(arguments[1], probes[i].name)) continue;
    findings = fdopen(dup(STDOUT_FILENO), "w");
    driver_bind();
    busy = new_stream();
    idle = new_stream();
    probes[i].run();
    return 0;
  }
  die("usage: probes memory|modules|queue|printf|register");
}
