// This test runs internal/test/suite on every back end that is present.
// The compiled test (go test -c) needs neither Go nor the source tree.
package cuasync_test

import (
	"errors"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/internal/test/suite"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

// childVariable marks a process that the suite started. It must find a driver, and
// if its value is "fault" it may be ruined.
const childVariable = "CUASYNC_TEST_CHILD"

func TestEmulator(t *testing.T) {
	for _, b := range slices.Concat(suite.Behaviours, suite.Faults) {
		t.Run(b.Name, func(t *testing.T) {
			b.Run(t, suite.Emulator(t, cuda.EmulatorOptions{}))
		})
	}
}

func TestInjectedFaults(t *testing.T) { suite.InjectedFaults(t) }

// TestGPU runs on whichever libcuda.so.1 the dynamic loader finds.
func TestGPU(t *testing.T) {
	anchor, err := cuda.Open(cuda.NVIDIA)
	if (errors.Is(err, cuda.ErrNoDriver) || errors.Is(err, cuda.ErrNoDevice)) && os.Getenv(childVariable) == "" {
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

	run := func(t *testing.T, b suite.Behaviour) {
		runtime, err := cuda.Open(cuda.NVIDIA)
		if err != nil {
			t.Fatal(err)
		}
		b.Run(t, runtime)
	}
	for _, b := range suite.Behaviours {
		t.Run(b.Name, func(t *testing.T) { run(t, b) })
	}
	for _, b := range suite.Faults {
		t.Run(b.Name, func(t *testing.T) {
			if os.Getenv(childVariable) == "fault" {
				run(t, b)
			} else {
				runInChild(t, t.Name(), childVariable+"=fault")
			}
		})
	}
}

// TestEmulatedDriver runs the NVIDIA back end over the emulator's libcuda.so.1.
func TestEmulatedDriver(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
		t.Skip("loading a driver needs cgo")
	}
	if os.Getenv("CUASYNC_TEST_PREBUILT") == "" {
		if _, err := os.Stat("cmd/libcuda"); err != nil {
			t.Skip("building the emulated driver needs the source tree")
		}
		testenv.Program(t, "go")
	}
	runInChild(t, "TestGPU", append(testenv.DriverEnv(t), childVariable+"=driver", "CUASYNC_EMULATOR_DEVICES=2")...)
}

// runInChild runs the named test in a new process, and requires that it passes.
func runInChild(t *testing.T, name string, env ...string) {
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
