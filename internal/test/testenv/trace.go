package testenv

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// TraceEvent is an event of a trace.
type TraceEvent struct {
	Ph, Name string
	Ts       float64
	Args     map[string]any
}

// ReadTrace returns the events in a trace file.
func ReadTrace(tb testing.TB, file string) (events []TraceEvent) {
	tb.Helper()
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &events)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return events
}

// TraceOfSelf runs the test again in a process that has tracing on, and returns its trace.
func TraceOfSelf(t *testing.T) []TraceEvent {
	t.Helper()
	file := filepath.Join(t.TempDir(), "trace.json")
	child := Exec(t, os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "CUASYNC_TRACE="+file)
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return ReadTrace(t, file)
}
