//go:build cgo

package core

import (
	"sync"
	"sync/atomic"
)

// Table is a map that threads may share. Its zero value is empty.
type Table[K comparable, V any] struct{ entries sync.Map }

// Set adds or replaces an entry.
func (t *Table[K, V]) Set(key K, value V) { t.entries.Store(key, value) }

// Get returns an entry.
func (t *Table[K, V]) Get(key K) (V, bool) {
	entry, ok := t.entries.Load(key)
	value, _ := entry.(V)
	return value, ok
}

// Take removes an entry, and returns it.
func (t *Table[K, V]) Take(key K) (V, bool) {
	entry, ok := t.entries.LoadAndDelete(key)
	value, _ := entry.(V)
	return value, ok
}

// DeleteFunc removes the entries that a function picks.
func (t *Table[K, V]) DeleteFunc(picks func(K, V) bool) {
	for entry, stored := range t.entries.Range {
		key, _ := entry.(K)
		if value, _ := stored.(V); picks(key, value) {
			t.entries.Delete(key)
		}
	}
}

// GetOrSet returns the value that the table has, and otherwise adds this one.
func (t *Table[K, V]) GetOrSet(key K, value V) V {
	entry, _ := t.entries.LoadOrStore(key, value)
	value, _ = entry.(V)
	return value
}

var handleCount atomic.Uintptr

// NewHandle names an object that the emulator does not know. Its own handles are
// multiples of 16, so the two never meet.
func NewHandle() uintptr { return 1<<20 + 8 + 16*handleCount.Add(1) }
