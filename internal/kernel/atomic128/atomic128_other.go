//go:build !amd64

package atomic128

import (
	"sync"
	"unsafe"
)

// locks are chosen by address, so that unrelated values seldom share one.
var locks [251]struct {
	sync.Mutex
	_ [56]byte
}

func lock(p *Value) *sync.Mutex {
	mu := &locks[uintptr(unsafe.Pointer(p))/unsafe.Sizeof(*p)%uintptr(len(locks))].Mutex
	mu.Lock()
	return mu
}

// Load reads a value whole.
func Load(p *Value) Value {
	defer lock(p).Unlock()
	return *p
}

// Store writes a value whole.
func Store(p *Value, value Value) {
	defer lock(p).Unlock()
	*p = value
}

// CompareAndSwap stores a value if the present one is expected, and returns the present one.
func CompareAndSwap(p *Value, expected, value Value) Value {
	defer lock(p).Unlock()
	old := *p
	if old == expected {
		*p = value
	}
	return old
}
