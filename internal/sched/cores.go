package sched

import (
	"runtime"
	"sync"
)

// raised is GOMAXPROCS before and after SetProcessors.
var raised struct {
	sync.Mutex
	from, to int
}

// Cores returns how many cores the program may keep busy. That is GOMAXPROCS, without what
// SetProcessors has added.
func Cores() int {
	raised.Lock()
	defer raised.Unlock()
	if n := runtime.GOMAXPROCS(0); n != raised.to {
		return n
	}
	return raised.from
}

// SetProcessors raises GOMAXPROCS to n, for threads that hold a processor without using it.
// It may be called once.
func SetProcessors(n int) {
	raised.Lock()
	defer raised.Unlock()
	raised.from, raised.to = runtime.GOMAXPROCS(n), n
}
