//go:build cgo

package main

import (
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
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

func (t *table[K, V]) clear() { t.entries.Clear() }

// all allows changes to the table meanwhile.
func (t *table[K, V]) all(yield func(K, V) bool) {
	for entry, stored := range t.entries.Range {
		key, _ := entry.(K)
		value, _ := stored.(V)
		if !yield(key, value) {
			return
		}
	}
}

// getOrSet returns the value that the table has, and otherwise adds this one.
func (t *table[K, V]) getOrSet(key K, value V) V {
	entry, _ := t.entries.LoadOrStore(key, value)
	value, _ = entry.(V)
	return value
}

// use runs a body with the object behind a handle. kind names it in the error.
func use[V any](t *table[uintptr, V], kind string, handle uintptr, body func(t *thread, object V) error) result {
	return call(func(caller *thread) error {
		object, ok := t.get(handle)
		if !ok {
			return driver.ErrInvalidHandle.Errorf("%#x is not a live %s", handle, kind)
		}
		return body(caller, object)
	})
}

var handleCount atomic.Uintptr

// newHandle names an object that the emulator does not know. Its own handles are
// multiples of 16, so the two never meet.
func newHandle() uintptr { return 1<<20 + 8 + 16*handleCount.Add(1) }
