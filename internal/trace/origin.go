package trace

import "sync"

// This file lets a waiter draw an arrow from whatever it waited for, without
// knowing that thing's package.

var locators []func(awaited any) (Point, bool)

// Locate registers where a completed T was produced. Call it from an init function.
func Locate[T any](origin func(T) Point) {
	locators = append(locators, func(awaited any) (Point, bool) {
		if t, ok := awaited.(T); ok {
			return origin(t), true
		}
		return Point{}, false
	})
}

// ArrowFrom marks the present moment, and draws an arrow to it from the producer of
// awaited, which has completed.
func (t Track) ArrowFrom(awaited any, mark string) {
	for _, locate := range locators {
		if origin, ok := locate(awaited); ok {
			Arrow(origin, t.Mark(mark))
			return
		}
	}
}

// Goroutines is the row for what Go code does without a worker at hand.
var Goroutines = sync.OnceValue(func() Track { return NewTrack("goroutines") })
