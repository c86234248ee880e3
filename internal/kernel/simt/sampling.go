package simt

import (
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
)

// watchedLaunches lists a variant's launches that have used up a worker's budget for watching shared
// memory. One that repeats any of them is only sampled. Other inputs may lead to other accesses, so
// a launch that differs is watched as the first was, until the list is full.
type watchedLaunches struct {
	any    atomic.Bool
	mu     sync.Mutex
	hashes []uint64
}

var launchSeed = maphash.MakeSeed()

// hashOf covers what is known of a launch's inputs.
func hashOf(l *Launch) uint64 {
	return maphash.Comparable(launchSeed, struct {
		grid, cluster driver.Dim
		sharedBytes   uint32
		args, uploads uint64
	}{l.Grid, l.Cluster, l.SharedBytes, maphash.Bytes(launchSeed, l.Args), l.Uploads})
}

// cover reports whether sampling will do for a launch.
func (w *watchedLaunches) cover(l *Launch) bool {
	if !w.any.Load() {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.hashes) >= maxWatchedLaunches || slices.Contains(w.hashes, hashOf(l))
}

func (w *watchedLaunches) add(l *Launch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if hash := hashOf(l); !slices.Contains(w.hashes, hash) {
		w.hashes = append(w.hashes, hash)
	}
	w.any.Store(true)
}
