// Package syncset has a set that goroutines may share, and whose size is read without a lock.
package syncset

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Set is empty as a zero value.
type Set[T comparable] struct {
	mu      sync.Mutex
	members map[T]struct{}
	size    atomic.Int64
}

// Add makes it a member.
func (s *Set[T]) Add(member T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.members == nil {
		s.members = map[T]struct{}{}
	}
	s.members[member] = struct{}{}
	s.size.Store(int64(len(s.members)))
}

// Remove reports whether it was a member.
func (s *Set[T]) Remove(member T) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, found := s.members[member]
	delete(s.members, member)
	s.size.Store(int64(len(s.members)))
	return found
}

// Len is the number of members.
func (s *Set[T]) Len() int { return int(s.size.Load()) }

// List returns the members, in no order.
func (s *Set[T]) List() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.members))
}
