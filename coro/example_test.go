package coro_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/coro"
)

// summer is a coroutine that adds up its inputs, and suspends at each that is not ready.
type summer struct {
	pool   *coro.Pool
	inputs []*async.Value[int]
	sum    int
	result async.Value[int]
}

func (s *summer) Resume() {
	for ; len(s.inputs) > 0; s.inputs = s.inputs[1:] {
		if ready, _ := s.inputs[0].Poll(); !ready {
			s.pool.ResumeAfter(s.inputs[0], s)
			return
		}
		n, err := s.inputs[0].Get(context.Background())
		if err != nil {
			s.result.Fail(err)
			return
		}
		s.sum += n
	}
	s.result.Set(s.sum)
}

func ExamplePool() {
	pool, err := coro.NewPool(2)
	if err != nil {
		log.Fatal(err)
	}
	a, b := async.NewValue[int](), async.NewValue[int]()
	s := &summer{pool: pool, inputs: []*async.Value[int]{a, b}}
	pool.Resume(s)
	a.Set(40)
	b.Set(2)
	fmt.Println(s.result.Get(context.Background()))
	// Output: 42 <nil>
}

func ExampleBlocking() {
	pool, err := coro.NewPool(1)
	if err != nil {
		log.Fatal(err)
	}
	mail := make(chan string)
	pool.Resume(coro.Step(func() {
		pool.Resume(coro.Step(func() { mail <- "from the second step" }))
		coro.Blocking(func() { fmt.Println(<-mail) })
	}))
	pool.Drain()
	// Output: from the second step
}

func ExampleDefault() {
	pool, err := coro.Default()
	if err != nil {
		log.Fatal(err)
	}
	pool.Resume(coro.Step(func() { fmt.Println("on the shared pool") }))
	pool.Drain()
	// Output: on the shared pool
}
