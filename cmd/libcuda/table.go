//go:build cgo

package main

import (
	"sync"
	"sync/atomic"
)

// table is a map that threads may share. Its zero value is empty.
type table[K comparable, V any] struct{ entries sync.Map }

func (t *table[K, V]) set(key K, value V) { t.entries.Store(key, value) }

func (t *table[K, V]) get(key K) (V, bool) {
	entry, ok := t.entries.Load(key)
	value, _ := entry.(V)
	return value, ok
}

func (t *table[K, V]) take(key K) (V, bool) {
	entry, ok := t.entries.LoadAndDelete(key)
	value, _ := entry.(V)
	return value, ok
}

var handleCount atomic.Uintptr

// newHandle names a context, array or link. The emulator's own handles are
// multiples of 16, so the two never meet.
func newHandle() uintptr { return 1<<20 + 8 + 16*handleCount.Add(1) }
