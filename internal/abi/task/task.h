// What the other parts of the C interface need of tasks.

#ifndef CUASYNC_TASK_H
#define CUASYNC_TASK_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

// The device that mgpuSetDefaultDevice chose. It travels with a task that waits.
extern __thread uint32_t default_device __attribute__((tls_model("initial-exec")));

// Whether the caller is a task, which must not block its thread.
bool task_running(void);

// Waits for a token, drops one reference to it and returns whether it failed. A task
// may come back on another thread, so keep no address of a thread-local variable
// across the call. No Go call may be under way on the caller's stack.
bool task_wait(uint64_t token);

// Says that the calling thread leaves its tasks to the workers, and will wait for them in Go.
void task_leave_to_workers(void);

#pragma GCC visibility pop

#endif
