// Programs that break the ABI's rules.

#include "client.h"

static void use_in_every_way(void *stale) {
  RT(AddRef)(stale, 1);
  RT(DropRef)(stale, 2);
  RT(EmplaceToken)(stale);
  RT(SetValueError)(stale);
  RT(AwaitValue)(stale);
  RT(AwaitAllInGroup)(stale);
  memset(RT(GetValueStorage)(stale), 0xff, 4096);
  CHECK(RT(IsTokenError)(stale) && RT(IsValueError)(stale) && RT(IsGroupError)(stale));

  AsyncToken *resumed = RT(CreateToken)();
  RT(AwaitTokenAndExecute)(stale, resumed, emplace);
  RT(AddTokenToGroup)(resumed, stale);
  CHECK(!finish(resumed));

  AsyncGroup *group = RT(CreateGroup)(1);
  RT(AddTokenToGroup)(stale, group);
  RT(AwaitAllInGroup)(group);
  CHECK(RT(IsGroupError)(group));
  drop(group);
}

// The slot of a stale handle is reused n times, and its new owner is untouched.
SCENARIO(stale) {
  AsyncValue *stale = RT(CreateValue)(4096);
  RT(DropRef)(stale, 2);
  for (long i = 0; i < n; i++) {
    AsyncValue *value = RT(CreateValue)(8);
    CHECK(value != stale && RT(IsValueError)(stale));
    if (i % (n / 10) == 0) use_in_every_way(stale);
    RT(EmplaceValue)(value);
    CHECK(!RT(IsValueError)(value) && *(uint64_t *)RT(GetValueStorage)(value) == 0);
    drop(value);
  }
  use_in_every_way(NULL);
  use_in_every_way(&n);
  use_in_every_way((void *)-1);
}

// Waiters are released when nobody is left who could complete their object.
SCENARIO(over_dropped) {
  AsyncToken *token = RT(CreateToken)(), *first = RT(CreateToken)(), *second = RT(CreateToken)();
  AsyncGroup *group = RT(CreateGroup)(5);
  RT(AwaitTokenAndExecute)(token, first, emplace);
  RT(AwaitAllInGroupAndExecute)(group, second, emplace);
  RT(DropRef)(token, 7);
  RT(DropRef)(group, 7);
  CHECK(!finish(first) && !finish(second));
}

SCENARIO(twice) {
  AsyncToken *token = RT(CreateToken)();
  puts("output so far");
  RT(EmplaceToken)(token);
  RT(SetTokenError)(token);
  CHECK(!finish(token));
}

SCENARIO(overfull) {
  AsyncGroup *group = RT(CreateGroup)(n);
  AsyncToken *token = trivial_task();
  for (long i = 0; i <= n; i++) RT(AddTokenToGroup)(token, group);
  RT(AwaitAllInGroup)(group);
}

SCENARIO(group_size) {
  AsyncGroup *group = RT(CreateGroup)(n);
  RT(AwaitAllInGroup)(group);
  CHECK(RT(IsGroupError)(group));
}

SCENARIO(value_size) {
  AsyncValue *value = RT(CreateValue)(n);
  RT(AwaitValue)(value);
  CHECK(RT(IsValueError)(value));
}

SCENARIO(drop_count) { RT(DropRef)(trivial_task(), n); }

SCENARIO(wrong_kind) { RT(EmplaceToken)((AsyncToken *)RT(CreateGroup)(1)); }
