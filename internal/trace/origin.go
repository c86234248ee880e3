package trace

import (
	"fmt"
	"sync"
)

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
// awaited, which has completed. It returns where the arrow starts.
func (t Track) ArrowFrom(awaited any, mark string) Point {
	for _, locate := range locators {
		if origin, ok := locate(awaited); ok {
			t.Arrive(origin, mark)
			return origin
		}
	}
	return Point{}
}

// spare has the rows that Borrow has made and that are not in use.
var spare struct {
	sync.Mutex
	tracks []Track
	made   int
}

// Borrow returns a row that nothing else uses, for a goroutine that runs a task in place
// of a worker. [Track.Return] gives it back.
func Borrow() (t Track) {
	spare.Lock()
	defer spare.Unlock()
	if last := len(spare.tracks) - 1; last >= 0 {
		t, spare.tracks = spare.tracks[last], spare.tracks[:last]
		return t
	}
	spare.made++
	return NewTrack(fmt.Sprint("waiting goroutine ", spare.made))
}

// Return gives back a row from [Borrow].
func (t Track) Return() {
	spare.Lock()
	defer spare.Unlock()
	spare.tracks = append(spare.tracks, t)
}

// Goroutines is the row for what Go code does without a worker at hand.
var Goroutines = sync.OnceValue(func() Track { return NewTrack("goroutines") })
