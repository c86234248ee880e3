package process

import (
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// goMain is the thread that started Go's runtime, and runs its initializers.
var goMain = unix.Gettid()

// DemoteMonitor keeps Go's monitor thread from interrupting tasks. Any call into Go can make
// it wake every 70 µs for a while, which takes 5% from a program that keeps all cores busy.
// As a batch thread it waits for the kernel's next tick instead, unless a core is idle.
//
// The monitor is the first thread that Go's main thread starts. Nothing but speed depends
// on finding it, so errors are ignored. A Go program's own runtime is left alone.
func DemoteMonitor() {
	if goMain == os.Getpid() {
		return
	}
	threads, _ := os.ReadDir("/proc/self/task")
	var later []int
	for _, entry := range threads {
		if id, _ := strconv.Atoi(entry.Name()); id > goMain {
			later = append(later, id)
		}
	}
	slices.Sort(later)
	mask := goSignalMask()
	for _, id := range later {
		if blocked := status("self/task/" + strconv.Itoa(id))["SigBlk"]; blocked == mask {
			if attr, err := unix.SchedGetAttr(id, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
				attr.Policy = unix.SCHED_BATCH
				_ = unix.SchedSetAttr(id, attr, 0)
			}
			return
		}
	}
}
