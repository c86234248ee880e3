package async_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/sched"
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
	file := filepath.Join(t.TempDir(), "trace.json")
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "CUASYNC_TRACE="+file)
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	text, _ := os.ReadFile(file)
	var events []struct {
		Name string
		Args map[string]string
	}
	if err := json.Unmarshal(text, &events); err != nil {
		t.Fatal(err)
	}
	for _, e := range events {
		if e.Name == "async_test.consume" && e.Args["waits for"] == "async_test.produce" && strings.Contains(e.Args["source"], "trace_test.go:") {
			return
		}
	}
	t.Errorf("consume has no span with its source and its producer:\n%s", text)
}
