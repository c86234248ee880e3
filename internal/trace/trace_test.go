package trace

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

type parsed struct {
	Ph, Name string
	Tid, ID  uint64
	Ts, Dur  json.Number
	Args     map[string]any
}

func read(t *testing.T, path string) (events []parsed) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	if err := decoder.Decode(&events); err != nil || !json.Valid(text) || !utf8.Valid(text) {
		t.Fatalf("the trace is not valid: %v", err)
	}
	return events
}

func TestEventsReadBackAsTheyWereGiven(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a trace.json")
	f := create(path)
	for i, name := range []string{"", "plain", "12345678", `1234567"`, `1234567\`, "1234567\x1f", "123456\x7fé", `"},{"ph":"X\`, "new\nline ]\x00", "größe <b> 🙂", strings.Repeat("\t", maxText)} {
		f.write(&event{phase: span, name: name, track: 7, time: 1234500000067008, length: 1},
			[]Detail{Text("absent", ""), Number("a rather long key", math.MaxUint64), Text("text", "<"+name[:len(name)/maxText]), Number("zero", 0)})
		want := parsed{Ph: "X", Name: name, Tid: 7, Ts: "1234500000067.008", Dur: "0.001", Args: map[string]any{
			"a rather long key": json.Number("18446744073709551615"), "text": "<" + name[:len(name)/maxText], "zero": json.Number("0")}}
		if events := read(t, path); len(events) != i+2 || !reflect.DeepEqual(events[i+1], want) {
			t.Fatalf("got %+v, want %+v last", events, want)
		}
	}
	f.write(&event{phase: flowEnd, name: "bad \xff", track: 7, flow: 100000001}, nil)
	f.close()
	f.write(&event{phase: span, name: "too late", track: 7}, nil)
	events := read(t, path)
	if got, want := events[len(events)-1], (parsed{Ph: "f", Name: "bad \ufffd", Tid: 7, ID: 100000001, Ts: "0.000"}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// The child's threads do nothing but write events, so most kills land inside one.
func TestAKilledProcessLeavesAValidFileWithEveryFinishedEvent(t *testing.T) {
	const finished = 700
	if On() {
		busy := func(track Track, told func(int)) {
			for i := 0; ; i++ {
				track.Span(`a "größe"`, Now(), Now(), Number("count", uint64(i)), Text("source", "some/file.mlir:12"))
				told(i)
			}
		}
		go busy(NewTrack("other"), func(int) {})
		busy(NewTrack("counted"), func(i int) {
			if i == finished {
				fmt.Println("written")
			}
		})
	}
	for range 10 {
		path := filepath.Join(t.TempDir(), "trace.json")
		child := exec.Command(os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), "CUASYNC_TRACE="+path)
		output, _ := child.StdoutPipe()
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		bufio.NewScanner(output).Scan()
		_ = child.Process.Kill()
		_ = child.Wait()
		spans := 0
		for _, e := range read(t, path) {
			if e.Ph == "X" && len(e.Args) != 2 {
				t.Fatalf("an unfinished event is a span: %+v", e)
			} else if e.Ph == "X" && e.Tid == 2 {
				spans++
			}
		}
		if spans < finished {
			t.Fatalf("%d spans are left of at least %d", spans, finished)
		}
	}
}

func TestTheProgramOutlivesItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	first, e := create(path), &event{phase: span, track: 1}
	first.write(e, nil)
	second := create(path)
	first.write(e, nil)
	second.write(e, nil)
	if events := read(t, path); len(events) != 2 || first.stopped.Load() {
		t.Errorf("a second writer of the path disturbed the first: %+v", events)
	}
	_, _ = second.extend(second.size + 1) // Blanks that were written later would fill the file again.
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	if second.write(e, nil); !second.stopped.Load() {
		t.Error("tracing goes on in an emptied file")
	}
	if !create(t.TempDir()).stopped.Load() {
		t.Error("a folder is taken for a trace")
	}
}

// BenchmarkSpan includes the two readings of the clock, and the growth of the file.
func BenchmarkSpan(b *testing.B) {
	for name, details := range map[string][]Detail{"bare": nil, "source": {Text("source", "pipeline.mlir:42")}} {
		b.Run(name, func(b *testing.B) {
			f := create(filepath.Join(b.TempDir(), "trace.json"))
			b.ReportAllocs()
			for b.Loop() {
				start := Now()
				f.write(&event{phase: span, name: "async_execute_fn", track: 1, time: start, length: Now() - start}, details)
			}
		})
	}
}
