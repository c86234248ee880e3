package device

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// set is safe for concurrent use, and its zero value is empty.
type set[T comparable] struct {
	mu      sync.Mutex
	members map[T]struct{}
	size    atomic.Int64
}

func (s *set[T]) add(member T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.members == nil {
		s.members = map[T]struct{}{}
	}
	s.members[member] = struct{}{}
	s.size.Store(int64(len(s.members)))
}

// remove reports whether it was a member.
func (s *set[T]) remove(member T) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, found := s.members[member]
	delete(s.members, member)
	s.size.Store(int64(len(s.members)))
	return found
}

func (s *set[T]) len() int { return int(s.size.Load()) }

func (s *set[T]) list() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.members))
}
