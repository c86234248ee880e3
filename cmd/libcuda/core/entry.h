// Macros that define the driver's symbols, for each package's entries.c. A cuName
// forwards to Go's goName, except in a forked child: another thread may have held one
// of Go's locks at the fork, so even the crossing can deadlock there.
//
// Go's build cache does not see a change here from the other packages; use go build -a.

#include "host.h"

// Every parameter is an integer or a pointer, and so travels as one word.
#define LIST_0(each)
#define LIST_1(each) each(a)
#define LIST_2(each) LIST_1(each), each(b)
#define LIST_3(each) LIST_2(each), each(c)
#define LIST_4(each) LIST_3(each), each(d)
#define LIST_5(each) LIST_4(each), each(e)
#define LIST_6(each) LIST_5(each), each(f)
#define LIST_7(each) LIST_6(each), each(g)
#define LIST_8(each) LIST_7(each), each(h)
#define LIST_9(each) LIST_8(each), each(i)
#define LIST_10(each) LIST_9(each), each(j)
#define LIST_11(each) LIST_10(each), each(k)
#define LIST_12(each) LIST_11(each), each(l)
#define PARAMETER(name) uintptr_t name
#define ARGUMENT(name) name
#define ZERO(name) 0

// The assertion compiles only if count is right. Volatile hides the cast from gcc.
#define ENTRY(name, count)                                                   \
  int cu##name(LIST_##count(PARAMETER)) {                                    \
    _Static_assert(sizeof go##name(LIST_##count(ZERO)) == sizeof(int), "");  \
    int (*volatile forward)(LIST_##count(PARAMETER)) = (void *)go##name;     \
    return forked ? refuse_forked_child() : forward(LIST_##count(ARGUMENT)); \
  }

// A program that is compiled for per-thread default streams calls these forms. They
// differ only in what stream 0 means, which the thread's state tells Go.
#define WITH_PER_THREAD_FORM(name, suffix, count)   \
  ENTRY(name, count)                                \
  int cu##name##suffix(LIST_##count(PARAMETER)) {   \
    thread_state *thread = this_thread();           \
    thread->per_thread_default = true;              \
    int result = cu##name(LIST_##count(ARGUMENT));  \
    thread->per_thread_default = false;             \
    return result;                                  \
  }
// The first is for calls that take a stream, and the second for those that imply one.
#define ENTRY_PTSZ(name, count) WITH_PER_THREAD_FORM(name, _ptsz, count)
#define ENTRY_PTDS(name, count) WITH_PER_THREAD_FORM(name, _ptds, count)

// A call that does the same as another, but perhaps for a last parameter that is a hint.
#define ALIAS(name, target) __typeof__(cu##target) cu##name __attribute__((alias("cu" #target)));
