#include "../gpu/client.h"

// Returns a new stream that follows up to two others, as lowered code makes one.
static CuasyncStream *after(CuasyncStream *a, CuasyncStream *b) {
  CuasyncStream *stream = mgpuStreamCreate();
  for (CuasyncStream **s = (CuasyncStream *[]){a, b, NULL}; *s; s++) {
    CuasyncEvent *event = mgpuEventCreate();
    mgpuEventRecord(event, *s);
    mgpuStreamWaitEvent(stream, event);
    mgpuEventDestroy(event);
  }
  return stream;
}

// The emulator reports any dependency that the graph has lost. Far more streams take
// part than the driver has.
SCENARIO(diamonds) {
  uint32_t *left = new_word(), *right = new_word(), *order = new_word(), pageable = 0;
  CuasyncStream *s = mgpuStreamCreate();
  launch(s, "add", left, 1000000); // so that C has a permit and a lease when the capture begins
  launch(s, "add", left, 0);
  cuasyncBeginCapture(s);
  mgpuMemset32(order, 0, 1, s);
  for (long i = 0; i < n; i++) {
    CuasyncStream *a = after(s, NULL), *b = after(s, NULL);
    launch(a, "add", left, 1);
    launch(b, "add", right, 2);
    s = after(a, b);
    mgpuMemcpy(right, left, sizeof *left, s);
  }
  launch(s, "append", order, 4);
  CuasyncStream *unjoined = after(s, NULL);
  launch(unjoined, "append", order, 2);
  mgpuMemcpy(&pageable, right, sizeof pageable, s);
  CuasyncGraph *graph = cuasyncEndCapture(s);
  mgpuStreamSynchronize(s);
  CHECK(*left == 1000000 && *order == 0);
  for (int i = 0; i < 3; i++) cuasyncLaunchGraph(graph, s);
  cuasyncDestroyGraph(graph);
  launch(s, "append", order, 7);
  mgpuStreamSynchronize(s);
  CHECK(*left == 1000000 + 3 * n && pageable == *left && *order == 427);
}

// The first branch ends only once the second has run.
SCENARIO(branches_overlap) {
  uint32_t *flag = new_word();
  CuasyncStream *s = mgpuStreamCreate();
  cuasyncBeginCapture(s);
  launch(s, "nothing", NULL, 0);
  CuasyncStream *a = after(s, NULL), *b = after(s, NULL);
  launch(a, "gate", flag, 0);
  launch(b, "add", flag, 1);
  cuasyncLaunchGraph(cuasyncEndCapture(s), s);
  mgpuStreamSynchronize(s);
  CHECK(*flag == 1);
}

// Work before the capture, and work outside it that it waits for, both precede the replay.
SCENARIO(earlier_work) {
  uint32_t *first = new_word(), *second = new_word();
  CuasyncStream *s = mgpuStreamCreate(), *outside = mgpuStreamCreate();
  AsyncToken *token = mlirAsyncRuntimeCreateToken();
  cuasyncStreamWaitToken(s, token);
  cuasyncStreamWaitToken(outside, token);
  launch(s, "append", first, 1);
  launch(outside, "append", second, 1);
  cuasyncBeginCapture(s);
  CuasyncStream *joined = n ? after(s, outside) : after(outside, s);
  launch(joined, "append", first, 2);
  launch(joined, "append", second, 2);
  cuasyncLaunchGraph(cuasyncEndCapture(joined), joined);
  mlirAsyncRuntimeEmplaceToken(token);
  mgpuStreamSynchronize(joined);
  CHECK(*first == 12 && *second == 12);
}

SCENARIO(never_ended) {
  CuasyncStream *s = mgpuStreamCreate();
  cuasyncBeginCapture(s);
  launch(s, "hello", NULL, 0);
  mgpuMemFree(new_word(), NULL);
}

SCENARIO(not_capturable) {
  uint32_t *word = new_word();
  CuasyncStream *s = mgpuStreamCreate(), *other = mgpuStreamCreate();
  cuasyncBeginCapture(other);
  CuasyncGraph *empty = cuasyncEndCapture(other);
  cuasyncBeginCapture(s);
  launch(s, "add", word, 1);
  CuasyncStream *fork = after(s, NULL);
  switch (n) {
    case 0: mgpuStreamSynchronize(fork); break;
    case 1: CHECK(!mgpuMemAlloc(4, fork, false)); break;
    case 2: mgpuMemFree(word, fork); break;
    case 3: CHECK(mlirAsyncRuntimeIsTokenError(cuasyncStreamToken(fork))); break;
    case 4: cuasyncStreamWaitToken(fork, mlirAsyncRuntimeCreateToken()); break;
    case 5: cuasyncLaunchGraph(empty, fork); break;
    case 6: cuasyncBeginCapture(fork); break;
    case 7: mgpuSpGEMMCopy(mgpuSpGEMMCreateDescr(fork), 0, 0, NULL, NULL, NULL, 0, fork); break;
    case 8: cuasyncBeginCapture(other), after(fork, other); break;
  }
  CuasyncGraph *graph = cuasyncEndCapture(s);
  CHECK(!graph);
  cuasyncLaunchGraph(graph, s);
  cuasyncDestroyGraph(graph);
  launch(s, "add", word, 10);
  mgpuStreamSynchronize(s);
  CHECK(*word == 10);
}
