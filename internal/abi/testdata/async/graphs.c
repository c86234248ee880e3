// Random task graphs, from several threads, against a sequential model.

#include <fenv.h>

#include "client.h"

enum { NODES = 80, MAX_INPUTS = 4, THREADS = 3 };
enum style { SUSPENDS, BLOCKS, BLOCKS_LOCKED, SUSPENDS_ON_GROUP, BLOCKS_ON_GROUP, STYLES };

struct node {
  enum style style;
  bool fails;
  int inputs, awaited;
  size_t bytes;
  struct node *input[MAX_INPUTS];
  AsyncToken *token;
  AsyncValue *value;
  AsyncGroup *group;
  uint64_t seed, expected;
  bool expected_failure;
};

// Waits some calls deep. Their locals must survive it.
static __attribute__((noinline)) void await_below(int depth, AsyncValue *value) {
  volatile uintptr_t local = (uintptr_t)value + depth;
  if (depth) await_below(depth - 1, value);
  else RT(AwaitValue)(value);
  CHECK(local == (uintptr_t)value + depth);
}

static void await_locked(AsyncValue *value) {
  cuasyncLockThread();
  pid_t thread = gettid();
  RT(AwaitValue)(value);
  CHECK(gettid() == thread);
  cuasyncUnlockThread();
}

static void step(void *frame) {
  struct node *n = frame;
  int rounding = n->seed % 3 ? FE_UPWARD : FE_TOWARDZERO;
  if (!n->awaited && !n->group) CHECK(fegetround() == FE_TONEAREST && !fesetround(rounding));
  if (n->style == SUSPENDS && n->awaited < n->inputs)
    return RT(AwaitValueAndExecute)(n->input[n->awaited++]->value, n, step);
  if (n->style >= SUSPENDS_ON_GROUP && !n->group) {
    n->group = RT(CreateGroup)(n->inputs);
    for (int i = 0; i < n->inputs; i++) CHECK(RT(AddTokenToGroup)(n->input[i]->token, n->group) == i);
    if (n->style == SUSPENDS_ON_GROUP) return RT(AwaitAllInGroupAndExecute)(n->group, n, step);
    RT(AwaitAllInGroup)(n->group);
  }

  bool failed = false;
  uint64_t sum = n->seed;
  for (int i = 0; i < n->inputs; i++) {
    struct node *in = n->input[i];
    if (n->style == BLOCKS) await_below(n->seed % 8, in->value);
    if (n->style == BLOCKS_LOCKED) await_locked(in->value);
    failed |= RT(IsValueError)(in->value);
    sum = sum * 31 + *(uint64_t *)RT(GetValueStorage)(in->value);
    drop(in->value);
    drop(in->token);
  }
  CHECK(fegetround() == rounding);
  if (n->group) {
    CHECK(RT(IsGroupError)(n->group) == failed);
    drop(n->group);
  }

  unsigned char *storage = RT(GetValueStorage)(n->value);
  CHECK((uintptr_t)storage % (n->bytes & -n->bytes) == 0);
  for (size_t i = 0; i < n->bytes; i++) CHECK(storage[i] == 0);
  memset(storage, 0xff, n->bytes);
  memcpy(storage, &sum, sizeof sum);
  if (failed || n->fails) {
    RT(SetValueError)(n->value);
    RT(SetTokenError)(n->token);
  } else {
    RT(EmplaceValue)(n->value);
    RT(EmplaceToken)(n->token);
  }
}

static void run_graph(unsigned seed) {
  static const size_t sizes[] = {8, 8, 16, 24, 256, 4096};
  struct node graph[NODES] = {0};
  int count = 1 + rand_r(&seed) % NODES;
  for (int i = 0; i < count; i++) {
    struct node *n = &graph[i];
    n->style = rand_r(&seed) % STYLES;
    n->fails = n->expected_failure = rand_r(&seed) % 40 == 0;
    n->seed = n->expected = rand_r(&seed);
    n->inputs = i ? rand_r(&seed) % (MAX_INPUTS + 1) : 0;
    for (int k = 0; k < n->inputs; k++) {
      struct node *in = n->input[k] = &graph[rand_r(&seed) % i];
      n->expected = n->expected * 31 + in->expected;
      n->expected_failure |= in->expected_failure;
      RT(AddRef)(in->token, 1);
      RT(AddRef)(in->value, 1);
    }
    n->token = RT(CreateToken)();
    n->value = RT(CreateValue)(n->bytes = sizes[rand_r(&seed) % 6]);
    RT(Execute)(n, step);
  }
  for (struct node *n = graph + count; n-- > graph;) {
    CHECK(finish(n->token) == n->expected_failure);
    CHECK(*(uint64_t *)RT(GetValueStorage)(n->value) == n->expected);
    drop(n->value);
  }
}

static atomic_long graphs_left;

// Threads come and go, so their queues change hands.
static void *run_some(void *unused) {
  long seed;
  for (int i = 0; i < 10 && (seed = graphs_left--) > 0; i++) run_graph(seed);
  return unused;
}

SCENARIO(graphs) {
  for (graphs_left = n; graphs_left > 0;) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, run_some, NULL);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  }
}
