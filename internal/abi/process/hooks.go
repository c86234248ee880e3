package process

import (
	"slices"
	"sync"
)

// Hooks is a list that only grows. It is safe for concurrent use.
type Hooks[F any] struct {
	mu   sync.Mutex
	list []F
}

// Add appends f.
func (h *Hooks[F]) Add(f F) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.list = append(h.list, f)
}

// All returns the list so far.
func (h *Hooks[F]) All() []F {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.list)
}
