package sched

import (
	"runtime"
	"sync"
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

// goroutineRecord is the start of Go's record of a goroutine, which is longer than this.
type goroutineRecord [44]uintptr

// goroutine returns the caller's record, whose address identifies it while it lives.
func goroutine() *goroutineRecord

// lockedToThread reports whether the caller is locked to its thread, or that may be so.
func lockedToThread(lockWord int) bool { return lockWord < 0 || goroutine()[lockWord] != 0 }

// findLockWord finds the word of the record that locking sets and unlocking clears, since Go
// has no call that tells. It is -1 if there is not just one such word.
var findLockWord = sync.OnceValue(func() int {
	result := make(chan int)
	go func() {
		g, candidates, found := goroutine(), 0, -1
		for i := range g {
			if followsLock(&g[i]) {
				candidates, found = candidates+1, i
			}
		}
		if candidates != 1 {
			found = -1
		}
		result <- found
	}()
	return <-result
})

//go:norace
func followsLock(word *uintptr) bool {
	runtime.LockOSThread()
	locked := *word
	runtime.UnlockOSThread()
	return locked != 0 && *word == 0
}
