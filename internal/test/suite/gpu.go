package suite

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

// ChildVariable marks a process that the suite started. It must find a driver, and
// if its value is "fault" it may be ruined.
const ChildVariable = "CUASYNC_TEST_CHILD"

// OnGPU runs every behaviour on whichever libcuda.so.1 the dynamic loader finds. It starts the
// program again with the flags of a test, for those that ruin a device.
func OnGPU(t *testing.T) {
	anchor, err := cuda.Open(cuda.NVIDIA)
	if (errors.Is(err, cuda.ErrNoDriver) || errors.Is(err, cuda.ErrNoDevice)) && os.Getenv(ChildVariable) == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer anchor.Close()
	// Keeping a device open saves making its context again for each behaviour.
	d, err := anchor.Device(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Log("device:", d.Info().Name)

	run := func(t *testing.T, b Behaviour) {
		runtime, err := cuda.Open(cuda.NVIDIA)
		if err != nil {
			t.Fatal(err)
		}
		b.Run(t, runtime)
	}
	for _, b := range Behaviours {
		t.Run(b.Name, func(t *testing.T) { run(t, b) })
	}
	for _, b := range Faults {
		t.Run(b.Name, func(t *testing.T) {
			if os.Getenv(ChildVariable) == "fault" {
				run(t, b)
			} else {
				RunInChild(t, t.Name(), ChildVariable+"=fault")
			}
		})
	}
}

// RunInChild runs the named test in a new process, and requires that it passes.
func RunInChild(t *testing.T, name string, env ...string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
	child := testenv.Exec(t, self, "-test.v", "-test.timeout=4m", "-test.run="+pattern)
	child.Env = slices.Concat(os.Environ(), env, []string{"GORACE=atexit_sleep_ms=0"})
	out, err := child.CombinedOutput()
	// The prefix keeps tools from taking the child's results for this process's.
	t.Log("\n| " + strings.ReplaceAll(strings.TrimSpace(string(out)), "\n", "\n| "))
	if err == nil && strings.Contains(name, "/") && strings.Contains(string(out), "--- SKIP: "+name+" ") {
		t.SkipNow()
	}
	if err != nil || !strings.Contains(string(out), "--- PASS: "+name+" ") {
		t.Fatalf("%s did not pass in the child process: %v", name, err)
	}
}
