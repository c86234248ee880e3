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
func SetProcessors(n int) {
	raised.Lock()
	defer raised.Unlock()
	if before := runtime.GOMAXPROCS(n); before != raised.to {
		raised.from = before
	}
	raised.to = n
}
