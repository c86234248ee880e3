// A C client of the async ABI. Its argument names the scenario to run.

#include <cuasync.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), _exit(3)))

// The program finds scenarios by their symbols.
#define SCENARIO(name) void scenario_##name(long n)

#define RT(name) mlirAsyncRuntime##name
#define drop(object) RT(DropRef)(object, 1)

static inline void emplace(void *token) { RT(EmplaceToken)(token); }

// Waits for a token, drops it and returns whether it failed.
static inline bool finish(AsyncToken *token) {
  RT(AwaitToken)(token);
  bool failed = RT(IsTokenError)(token);
  drop(token);
  return failed;
}

// Returns a token that a task completes.
static inline AsyncToken *trivial_task(void) {
  AsyncToken *token = RT(CreateToken)();
  RT(Execute)(token, emplace);
  return token;
}
