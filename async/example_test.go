package async_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/cuasync/cuasync/async"
)

func ExampleGo() {
	ctx := context.Background()
	a := async.Go(ctx, func(context.Context) (int, error) { return 6, nil })
	b := async.Go(ctx, func(context.Context) (int, error) { return 7, nil })
	product := async.Go(ctx, func(ctx context.Context) (int, error) {
		x, _ := a.Get(ctx) // Both have succeeded, or this would not run.
		y, _ := b.Get(ctx)
		return x * y, nil
	}, a, b)
	fmt.Println(product.Get(ctx))
	// Output: 42 <nil>
}

func ExampleToken() {
	first, second := async.NewToken(), async.NewToken()
	first.OnReady(second.Complete)
	first.Complete(errors.New("no input"))
	fmt.Println(second.Wait(context.Background()))
	// Output: no input
}

func ExampleValue() {
	name := async.NewValue[string]()
	go name.Set("ready")
	fmt.Println(name.Get(context.Background()))
	// Output: ready <nil>
}

func ExampleValue_Fail() {
	input := async.NewValue[int]()
	doubled := async.Go(context.Background(), func(ctx context.Context) (int, error) {
		n, err := input.Get(ctx)
		return 2 * n, err
	}, input)

	input.Fail(errors.New("no input"))
	<-doubled.Done()
	fmt.Println(doubled.Poll())
	// Output: true no input
}

func ExampleGroup_Err() {
	group, first := async.NewGroup(2), async.NewToken()
	if _, err := group.Add(first); err != nil {
		fmt.Println(err)
	}
	first.Complete(errors.New("the first member failed"))

	ready, _ := group.Poll()
	fmt.Println(ready, group.Err())
	// Output: false the first member failed
}

func ExampleGroup() {
	ctx := context.Background()
	squares := make([]int, 4)
	group := async.NewGroup(len(squares))
	for i := range squares {
		task := async.Go(ctx, func(context.Context) (struct{}, error) {
			squares[i] = i * i
			return struct{}{}, nil
		})
		if _, err := group.Add(task); err != nil {
			fmt.Println(err)
		}
	}
	fmt.Println(group.Wait(ctx), squares)
	// Output: <nil> [0 1 4 9]
}

func ExampleNotify() {
	news := make(chan error, 1)
	token := async.NewToken()
	async.Notify(token, func(err error) { news <- err })
	token.Complete(nil)
	fmt.Println(<-news)
	// Output: <nil>
}
