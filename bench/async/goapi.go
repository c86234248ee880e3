package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cuasync/cuasync/async"
)

// Each pair of functions below builds one graph, with goroutines and with package
// async, and returns its result.

var ctx = context.Background()

const (
	tasks      = 400_000
	chainLinks = 1000
	fanWidth   = 2000
	fibOf      = 25
	fibResult  = 75025
	fibCalls   = 242785
)

func goContests() []contest {
	row := func(name string, target float64, count, want int, theirs, ours func() int) contest {
		return contest{"Go " + name, "ns/task", target,
			[]side{{"async", nanoseconds(count, want, ours)}}, []side{{"goroutines", nanoseconds(count, want, theirs)}}}
	}
	return []contest{
		row("create-complete-await", 2, tasks, tasks, channelValues, asyncValues),
		row("start a task and await", 2, tasks, tasks, goroutineRoundTrips, asyncRoundTrips),
		row("chain", 2, tasks, tasks, goroutineChains, asyncChains),
		row("fanout", 1, tasks, tasks, fanOut(errgroupRound), fanOut(asyncRound)),
		row("fib", 1, fibCalls, fibResult, func() int { return <-goroutineFib(fibOf) }, func() int { return get(asyncFib(fibOf)) }),
	}
}

func nanoseconds(count, want int, graph func() int) func() (float64, error) {
	return func() (float64, error) {
		runtime.GC()
		start := time.Now()
		if got := graph(); got != want {
			return 0, fmt.Errorf("the result is %d, not %d", got, want)
		}
		return float64(time.Since(start)) / float64(count), nil
	}
}

// get leaves errors to the check of the result.
func get(v *async.Value[int]) int {
	n, _ := v.Get(ctx)
	return n
}

// These keep both kinds of future on the heap, where a real one would be.
var (
	lastChannel chan int
	lastValue   *async.Value[int]
)

func channelValues() (sum int) {
	for range tasks {
		lastChannel = make(chan int, 1)
		lastChannel <- sum + 1
		sum = <-lastChannel
	}
	return sum
}

func asyncValues() (sum int) {
	for range tasks {
		lastValue = async.NewValue[int]()
		lastValue.Set(sum + 1)
		sum = get(lastValue)
	}
	return sum
}

func goroutineRoundTrips() (sum int) {
	for range tasks {
		c, n := make(chan int, 1), sum
		go func() { c <- n + 1 }()
		sum = <-c
	}
	return sum
}

func asyncRoundTrips() (sum int) {
	for range tasks {
		n := sum
		sum = get(async.Go(ctx, func(context.Context) (int, error) { return n + 1, nil }))
	}
	return sum
}

func goroutineChains() (sum int) {
	for range tasks / chainLinks {
		last := make(chan int, 1)
		last <- 0
		for range chainLinks {
			previous, next := last, make(chan int, 1)
			go func() { next <- <-previous + 1 }()
			last = next
		}
		sum += <-last
	}
	return sum
}

func asyncChains() (sum int) {
	for range tasks / chainLinks {
		last := async.NewValue[int]()
		last.Set(0)
		for range chainLinks {
			previous := last
			last = async.Go(ctx, func(context.Context) (int, error) { return get(previous) + 1, nil }, previous)
		}
		sum += get(last)
	}
	return sum
}

func fanOut(round func(hits []int) error) func() int {
	return func() (sum int) {
		hits := make([]int, fanWidth)
		for range tasks / fanWidth {
			if round(hits) != nil {
				return 0
			}
		}
		for _, n := range hits {
			sum += n
		}
		return sum
	}
}

func errgroupRound(hits []int) error {
	var g errgroup.Group
	for i := range hits {
		g.Go(func() error { hits[i]++; return nil })
	}
	return g.Wait()
}

func asyncRound(hits []int) error {
	g := async.NewGroup(len(hits))
	for i := range hits {
		task := async.Go(ctx, func(context.Context) (struct{}, error) { hits[i]++; return struct{}{}, nil })
		if _, err := g.Add(task); err != nil {
			return err
		}
	}
	return g.Wait(ctx)
}

func goroutineFib(n int) chan int {
	c := make(chan int, 1)
	go func() {
		if n < 2 {
			c <- n
			return
		}
		a, b := goroutineFib(n-1), goroutineFib(n-2)
		c <- <-a + <-b
	}()
	return c
}

func asyncFib(n int) *async.Value[int] {
	return async.Go(ctx, func(context.Context) (int, error) {
		if n < 2 {
			return n, nil
		}
		a, b := asyncFib(n-1), asyncFib(n-2)
		return get(a) + get(b), nil
	})
}
