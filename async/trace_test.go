package async_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/test/testenv"
	"github.com/cuasync/cuasync/internal/trace"
)

func produce(context.Context) (int, error) { return 1, nil }
func consume(context.Context) (int, error) { return 2, nil }

func TestTraceNamesTasksAndWhatTheyWaitedFor(t *testing.T) {
	if ctx := t.Context(); trace.On() {
		_, _ = async.Go(ctx, consume, async.Go(ctx, produce)).Get(ctx)
		sched.Default().Await(func(a sched.Activity) bool { return !a.Busy }) // A span ends after its value is complete.
		return
	}
	events := testenv.TraceOfSelf(t)
	for _, e := range events {
		if e.Name == "async_test.consume" && e.Args["waits for"] == "async_test.produce" && strings.Contains(fmt.Sprint(e.Args["source"]), "trace_test.go:") {
			return
		}
	}
	t.Errorf("consume has no span with its source and its producer:\n%v", events)
}
