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

// With the usual library, the client alone is built with AddressSanitizer, as a user's would be.
func TestAsyncRules(t *testing.T) {
	var flags []string
	if *variant == "" {
		flags = []string{"-fsanitize=address"}
	}
	c := buildClient(t, "async", flags...)
	for _, workers := range []int{1, 2, 64} {
		for _, scenario := range []string{
			"graphs 150", "chain 20000", "nest 100", "many_waiters 20000", "all_workers 0", "handshake 0",
			"early_group_error 300", "stale 1100000", "over_dropped 0", "hooks 6", "lock_thread 20", "float_mode 20", "fairness 0", "frames 10000",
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
		"unlock_thread 0":       "cuasync: cuasyncUnlockThread: .* has not called cuasyncLockThread\n",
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
		c.expect(t, "flat_memory 50000000", 0, "peak memory .*\n"+endOfMain)
		c.expect(t, "nest 50000", 0, endOfMain)
		c.expect(t, "blocking_tree 27", 0, "196418\n"+endOfMain)
		c.expect(t, "blocking_chain 200000", 0, endOfMain)
		c.expect(t, "many_parked 100000", 0, endOfMain)
		c.expect(t, "CUASYNC_WORKERS=1 few_stacks 5000", 0, endOfMain)
		c.expect(t, "CUASYNC_WORKERS=4 few_stacks 5000", 0, endOfMain)
		c.expect(t, "CUASYNC_WORKERS=64 few_stacks 5000", 0, endOfMain)
		c.expect(t, "CUASYNC_WORKERS=2 opener_on_few_stacks 5000", 0, endOfMain)
		c.expect(t, "CUASYNC_WORKERS=8 tree_on_few_stacks 29", 0, "514229\n"+endOfMain)
		c.expectSignal(t, "older_kernel 40000", syscall.SIGSEGV, "all are parked\n")
	})
	t.Run("threads", func(t *testing.T) {
		c.expect(t, "CUASYNC_WORKERS=1 openmp 5", 0, endOfMain)
		c.expect(t, "CUASYNC_WORKERS=2 openmp 5", 0, endOfMain)
		c.expect(t, "CUASYNC_WORKERS=1 producer_blocks 400", 0, endOfMain)
		c.expect(t, "CUASYNC_WORKERS=2 producer_blocks 400", 0, endOfMain)
		c.expect(t, "CUASYNC_WORKERS=1 openmp_member 4", 0, endOfMain)
		c.expect(t, "CUASYNC_WORKERS=2 openmp_member 4", 0, endOfMain)
		c.expect(t, "CUASYNC_WORKERS=2 affinity 300", 0, endOfMain)
		c.expect(t, "nest 2000", 0, endOfMain)
	})
	t.Run("signals", func(t *testing.T) {
		needsPlainProcess(t)
		c.expect(t, "deep_stack 98", 0, endOfMain)
		c.expectSignal(t, "deep_stack 105", syscall.SIGSEGV, "")
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGUSR1} {
			c.expect(t, fmt.Sprint("sigwait ", int(signal)), 0, endOfMain)
		}
		for _, signal := range []syscall.Signal{syscall.SIGSEGV, syscall.SIGPIPE, syscall.SIGABRT} {
			c.expectSignal(t, fmt.Sprint("crash ", int(signal)), signal, "")
		}
	})
	t.Run("backtrace", func(t *testing.T) {
		needsPlainProcess(t)
		out, _ := testenv.Exec(t, testenv.Program(t, "gdb"), "-nx", "-batch", "-ex", "handle SIGURG nostop noprint", "-ex", "run", "-ex", "backtrace",
			"--args", string(c), "crash", "11").CombinedOutput()
		if !regexp.MustCompile(`#0 .*crash_after_wait.*\n#1 .*crashing_task.*\n(#.*\n)*#.* start_stack .*\n$`).Match(out) {
			t.Errorf("the backtrace does not lead from the crash to the start of the task's stack:\n%s", out)
		}
	})
	t.Run("lifetime", func(t *testing.T) {
		if *variant == "arm64" {
			t.Skip("qemu's own threads and system calls show in /proc and after a fork")
		}
		const forked = "cuasync: the runtime cannot be used in a forked child.*\n"
		c.expect(t, "CUASYNC_WORKERS=2 host_threads 200", 0, endOfMain)
		c.expect(t, "idle 100", 0, endOfMain)
		c.expect(t, "outlive_main 0", 0, endOfMain+"the task ended\n")
		c.expect(t, "exit_in_task 9", 9, "")
		c.expect(t, "LSAN_OPTIONS=detect_leaks=0 fork 0", 0, forked+endOfMain)
		c.expect(t, "LSAN_OPTIONS=detect_leaks=0 fork 1", 0, forked+endOfMain)
		c.expect(t, "fork_in_task 0", 0, forked+forked+endOfMain)
		for _, scenario := range []string{"blocked_at_exit 0", "suspended_at_exit 0", "all_blocked_at_exit 0"} {
			c.expect(t, scenario, 1, endOfMain+"cuasync: the program has ended, .*:\n(  token .*\n)+  tasks that wait: 1\n")
		}
		c.expect(t, "completed_after_main 0", 0, endOfMain+"the task ended\n")
		c.expect(t, "completed_after_main 1", 0, endOfMain+"the task ended\n")
		c.expect(t, "completed_by_handler 0", 0, endOfMain+"the task ended\n")
		c.expect(t, "completed_by_handler 1", 0, endOfMain+"the task ended\n")
		c.expect(t, "lock_held_at_exit 0", 1, endOfMain+"cuasync: the program has ended, .*:\n  workers in use: 1\n")
		c.expect(t, "completed_after_hook 0", 0, "the hook returned\nthe task ended\n"+endOfMain)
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
	ends, tasks := map[string]map[int]string{"s": {}, "f": {}}, 0
	for _, e := range events {
		if e.Name == "emplace" {
			tasks++
		}
		if e.Ph == "s" || e.Ph == "f" {
			span := slices.IndexFunc(events, func(s traceEvent) bool {
				return s.Ph == "X" && s.Tid == e.Tid && s.Ts <= e.Ts && e.Ts <= s.Ts+s.Dur
			})
			if span < 0 {
				t.Fatalf("%+v lies in no span:\n%s", e, text)
			}
			ends[e.Ph][e.ID] = events[span].Name
		}
	}
	var arrows []string
	for id, from := range ends["s"] {
		arrows = append(arrows, from+" to "+ends["f"][id])
	}
	slices.Sort(arrows)
	if want := []string{"complete to resume", "complete to resume", "execute to resume"}; tasks != 2 || !slices.Equal(arrows, want) {
		t.Errorf("%d tasks and arrows %q; want 2 and %q:\n%s", tasks, arrows, want, text)
	}
}
