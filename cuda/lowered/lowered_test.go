//go:build cgo && linux

package lowered_test

// A package that links an object can only be built once that is generated. So these
// tests build theirs as a user would, in a module of its own.

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

// build copies a folder of the checkout into a new module, generates its object, and
// returns the program that the Go command makes there.
func build(tb testing.TB, source string, command ...string) string {
	tb.Helper()
	testenv.LLVM(tb)
	root, folder := testenv.Root(tb), filepath.Join(tb.TempDir(), "a program")
	if err := os.CopyFS(folder, os.DirFS(filepath.Join(root, source))); err != nil {
		tb.Fatal(err)
	}
	flags := []string{"-trimpath", "-tags=example", "-o", "program"}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	path := "PATH=" + filepath.Dir(testenv.Command(tb)) + ":" + os.Getenv("PATH")
	for _, args := range [][]string{
		{"mod", "init", "example.com/program"}, {"work", "init", ".", root}, {"generate", "-tags=example"}, slices.Concat(command, flags),
	} {
		run(tb, folder, []string{path, "GOFLAGS="}, testenv.Program(tb, "go"), args...)
	}
	return filepath.Join(folder, "program")
}

func run(tb testing.TB, folder string, env []string, program string, args ...string) string {
	tb.Helper()
	cmd := testenv.Exec(tb, program, args...)
	cmd.Dir, cmd.Env = folder, slices.Concat(os.Environ(), env, []string{"CUASYNC_EMULATOR_DEVICES=2", "GORACE=atexit_sleep_ms=0"})
	out, err := cmd.CombinedOutput()
	if err != nil {
		tb.Fatalf("%s %s: %v\n%s", filepath.Base(program), strings.Join(args, " "), err, out)
	}
	return string(out)
}

func onEachBackend(t *testing.T, test func(t *testing.T, env []string)) {
	t.Run("emulator", func(t *testing.T) { test(t, []string{"CUASYNC_BACKEND=emulator"}) })
	t.Run("driver", func(t *testing.T) { test(t, testenv.DriverEnv(t)) })
}

func TestExample(t *testing.T) {
	program := build(t, "examples/go", "build")
	onEachBackend(t, func(t *testing.T, env []string) {
		if got := run(t, "", env, program); got != "[1 4 9 16] 30\n" {
			t.Errorf("it printed %q", got)
		}
	})
}

func TestClient(t *testing.T) {
	program := build(t, "cuda/lowered/testdata/client", "test", "-c")
	onEachBackend(t, func(t *testing.T, env []string) {
		if out := run(t, "", env, program, "-test.v", "-test.timeout=2m"); !strings.Contains(out, "--- PASS: TestFinishWaitsForTasks") {
			t.Error(out)
		}
	})
	t.Run("constructor", func(t *testing.T) {
		cmd := testenv.Exec(t, program)
		cmd.Env = append(os.Environ(), "ALLOCATE_IN_A_CONSTRUCTOR=1")
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "before Go has started") {
			t.Errorf("%v\n%s", err, out)
		}
	})
}

// BenchmarkClient prints the client's benchmarks, for the back end that CUASYNC_BACKEND names.
func BenchmarkClient(b *testing.B) {
	program := build(b, "cuda/lowered/testdata/client", "test", "-c")
	// Each gets a process, as package testing undoes the runtime's change of GOMAXPROCS between two.
	for name := range strings.FieldsSeq(run(b, "", nil, program, "-test.list=^Benchmark")) {
		fmt.Print(run(b, "", nil, program, "-test.run=^$", "-test.bench=^"+name+"$", "-test.benchtime=200ms"))
	}
	b.SkipNow()
}
