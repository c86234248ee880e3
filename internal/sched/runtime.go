package sched

import (
	"bytes"
	"runtime"
	"sync"
	"sync/atomic"
	_ "unsafe" // for go:linkname
)

// This file holds what the scheduler needs to know of Go's own. The runtime
// promises to keep the three linked functions (go.dev/issue/67401).

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

// pause executes the processor's spin-wait hint n times.
//
//go:linkname pause runtime.procyield
func pause(n uint32)

// processor returns the number of the Go processor that runs the caller.
func processor() int {
	id := procPin()
	procUnpin()
	return id
}

// Go code cannot be handed its worker, so the workers of bounded pools enrol
// under their goroutine's number. Finding that takes microseconds, which only a
// goroutine that is about to sleep pays, and only while such a worker exists.
var (
	enrolled      sync.Map // goroutine number to *Worker
	enrolledCount atomic.Int32
)

func goroutineNumber() string {
	var header [32]byte // "goroutine 12 [running]:"
	return string(bytes.Fields(header[:runtime.Stack(header[:], false)])[1])
}

func (w *Worker) enrol() (leave func()) {
	number := goroutineNumber()
	enrolled.Store(number, w)
	enrolledCount.Add(1)
	return func() {
		enrolledCount.Add(-1)
		enrolled.Delete(number)
	}
}

// Blocking calls wait. If the caller is a worker of a bounded pool of Go jobs,
// another takes its place meanwhile.
func Blocking(wait func()) {
	if enrolledCount.Load() > 0 {
		number := goroutineNumber()
		if w, ok := enrolled.LoadAndDelete(number); ok { // so that calls may nest
			defer enrolled.Store(number, w)
			w.(*Worker).Block(wait)
			return
		}
	}
	wait()
}
