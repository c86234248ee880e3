package abi_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

const (
	endOfMain = "end of main\n"
	noLeaks   = endOfMain + "cuasync: leaked at exit:\n  nothing\n"
)

func TestAsyncClientUnderAddressSanitizer(t *testing.T) {
	c := buildClient(t, "async", "-fsanitize=address")
	for _, workers := range []int{1, 2, 64} {
		for _, scenario := range []string{
			"graphs 150", "chain 20000", "nest 100", "crowd 20000", "all_workers 0", "handshake 0",
			"early_group_error 300", "stale 1100000", "over_dropped 0", "hooks 6",
		} {
			c.expect(t, fmt.Sprintf("CUASYNC_LEAKS=report CUASYNC_WORKERS=%d %s", workers, scenario), 0, noLeaks)
		}
	}
	for scenario, message := range map[string]string{
		"twice 0":               "output so far\ncuasync: token 0x[0-9a-f]+ was completed twice\n",
		"overfull 3":            "cuasync: .* too many tokens for a group of size 3\n",
		"overfull 0":            "cuasync: .* too many tokens for a group of size 0\n",
		"group_size -1":         "cuasync: .*CreateGroup: size -1 is negative\n",
		"group_size 4294967296": "cuasync: .*CreateGroup: size 4294967296 is above the limit .*\n",
		"value_size -8":         "cuasync: .*CreateValue: size -8 is negative\n",
		"drop_count -1":         "cuasync: .*DropRef: negative count -1\n",
		"wrong_kind 0":          "cuasync: group .* was completed as if it were a token or value\n",
	} {
		c.expect(t, scenario, 1, message)
		c.expect(t, "CUASYNC_ON_ERROR=continue "+scenario, 0, message+endOfMain)
	}
}

func TestAsyncClient(t *testing.T) {
	c := buildClient(t, "async")
	t.Run("scale", func(t *testing.T) {
		if testing.Short() {
			t.Skip("these take several seconds")
		}
		c.expect(t, "chain 10000000", 0, endOfMain)
		c.expect(t, "flat_memory 100000000", 0, "peak memory .*\n"+endOfMain)
		c.expect(t, "nest 5000", 0, endOfMain)
		c.expect(t, "blocking_tree 25", 0, "75025\n"+endOfMain)
		c.expect(t, "blocking_chain 20000", 0, endOfMain)
		c.expect(t, "blocking_gate 10000", 0, endOfMain)
		c.expect(t, "blocked_late 0", 0, endOfMain+"the task ended\n")
		c.expect(t, "nest 20000", 1, "cuasync: more than 8192 tasks are blocked at once.*\n")
	})
	t.Run("lifetime", func(t *testing.T) {
		const forked = "cuasync: the runtime cannot be used in a forked child.*\n"
		c.expect(t, "CUASYNC_WORKERS=2 guests 200", 0, endOfMain)
		c.expect(t, "idle 100", 0, endOfMain)
		c.expect(t, "outlive_main 0", 0, endOfMain+"the task ended\n")
		c.expect(t, "exit_in_task 9", 9, "")
		c.expect(t, "fork 0", 0, forked+endOfMain)
		c.expect(t, "fork 1", 0, forked+endOfMain)
		c.expect(t, "fork_in_task 0", 0, forked+forked+endOfMain)
		c.expect(t, "blocked_at_exit 0", 0, endOfMain+
			"cuasync: tasks are still blocked at the end of the program, waiting for:\n  token .*\n  tasks blocked in an await: 1\n")
		c.expect(t, "CUASYNC_LEAKS=report leak 0", 0, endOfMain+"cuasync: leaked at exit:\n  token .*: ready, references 1\n")
	})
	t.Run("settings", func(t *testing.T) {
		for _, name := range []string{"CUASYNC_WORKERS", "CUASYNC_ON_ERROR", "CUASYNC_LEAKS"} {
			c.expect(t, name+"=0 leak 0", 1, "cuasync: "+name+` is "0"; use .*`+"\n")
		}
		c.expect(t, "CUASYNC_TRACE=/no/such/folder/t leak 0", 0, "cuasync: CUASYNC_TRACE: .*; tracing stops\n"+endOfMain)
	})
	t.Run("stuck", func(t *testing.T) {
		expectReport(t, c.command(t, "stuck 0"), "group 0x.*: pending.*, size 3, added 2, finished 1", "token 0x.*: pending in a group")
	})
	t.Run("trace", c.testTraceOfAFailedRun)
}

// The runner has a handler of its own for the signal.
func TestStuckReportUnderTheRunner(t *testing.T) {
	runner, library := testenv.LLVMTool(t, "mlir-runner"), testenv.Runtime(t)
	cmd := testenv.Exec(t, runner, "--entry-point-result=void", "--shared-libs="+library, "testdata/async/stuck.mlir")
	expectReport(t, cmd, "token 0x.*: pending")
}

// expectReport signals a program after its first line, and expects a line for each pattern.
func expectReport(t *testing.T, cmd *exec.Cmd, patterns ...string) {
	patterns = append(patterns, "waiting for:")
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	lines := bufio.NewScanner(stderr)
	lines.Scan()
	if err := cmd.Process.Signal(syscall.SIGUSR1); err != nil {
		t.Fatal(err)
	}
	var report string
	for i := 0; i < len(patterns) && lines.Scan(); i++ {
		report += lines.Text() + "\n"
	}
	for _, want := range patterns {
		if !regexp.MustCompile(want).MatchString(report) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
}

type traceEvent struct {
	Ph, Name string
	Tid, ID  int
	Ts, Dur  float64
}

func (c client) testTraceOfAFailedRun(t *testing.T) {
	file := filepath.Join(t.TempDir(), "trace.json")
	c.expect(t, "CUASYNC_TRACE="+file+" traced_failure 0", 1, ".*completed twice\n")
	text, _ := os.ReadFile(file)
	var events []traceEvent
	if err := json.Unmarshal(text, &events); err != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	// Each end of an arrow must lie in a span. The first one written is the innermost.
	ends, tasks := map[int]string{}, 0
	for _, e := range events {
		if e.Name == "task" {
			tasks++
		}
		if e.Ph == "s" || e.Ph == "f" {
			span := slices.IndexFunc(events, func(s traceEvent) bool {
				return s.Ph == "X" && s.Tid == e.Tid && s.Ts <= e.Ts && e.Ts <= s.Ts+s.Dur
			})
			if span < 0 {
				t.Fatalf("%+v lies in no span:\n%s", e, text)
			}
			ends[e.ID] += events[span].Name + " "
		}
	}
	var arrows []string
	for _, arrow := range ends {
		arrows = append(arrows, arrow)
	}
	slices.Sort(arrows)
	if want := []string{"complete resume ", "complete resume ", "execute resume "}; tasks != 2 || !slices.Equal(arrows, want) {
		t.Errorf("%d tasks and arrows %q; want 2 and %q:\n%s", tasks, arrows, want, text)
	}
}
