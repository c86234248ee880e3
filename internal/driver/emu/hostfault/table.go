//go:build cgo && linux

package hostfault

// #cgo CFLAGS: -fvisibility=hidden
// #include "handler.h"
import "C"

import (
	"sync"
	"unsafe"
)

const firstTableEntries = 1024

// table is in C's memory. The handler reads it without the lock, so at worst it
// misdescribes an allocation that another thread is adding or removing just then.
var table struct {
	sync.Mutex
	entries []C.struct_hostfault_entry
	unused  []Entry // each is one more than an index
}

// Add lists an allocation, to which the reach bytes from its base belong. Its kind reads
// like "a device allocation". The first call installs the signal handler.
func Add(kind string, base, size, reach uint64) Entry {
	table.Lock()
	defer table.Unlock()
	if len(table.unused) == 0 && !grow() {
		return 0
	}
	last := len(table.unused) - 1
	e := table.unused[last]
	table.unused = table.unused[:last]
	entry := C.struct_hostfault_entry{base: C.uint64_t(base), size: C.uint64_t(size), reach: C.uint64_t(reach)}
	for i := range min(len(kind), len(entry.kind)-1) {
		entry.kind[i] = C.char(kind[i])
	}
	table.entries[e-1] = entry
	return e
}

func grow() bool {
	count := max(2*len(table.entries), firstTableEntries)
	first := C.hostfault_new_table(C.uint32_t(count))
	if first == nil {
		return false
	}
	entries := unsafe.Slice(first, count)
	for e := count; e > len(table.entries); e-- {
		table.unused = append(table.unused, Entry(e))
	}
	copy(entries, table.entries)
	table.entries = entries
	C.hostfault_publish(first)
	return true
}

// MarkFreed makes the report say that the allocation was freed.
func (e Entry) MarkFreed() {
	if e != 0 {
		table.Lock()
		defer table.Unlock()
		table.entries[e-1].freed = 1
	}
}

// Remove takes the allocation off the list. The entry must not be used again.
func (e Entry) Remove() {
	if e != 0 {
		table.Lock()
		defer table.Unlock()
		table.entries[e-1].reach = 0
		table.unused = append(table.unused, e)
	}
}
