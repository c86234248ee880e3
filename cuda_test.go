// This test runs internal/test/suite on every back end that is present.
// The compiled test (go test -c) needs neither Go nor the source tree.
package cuasync_test

import (
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/internal/test/suite"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

func TestEmulator(t *testing.T) {
	for _, b := range slices.Concat(suite.Behaviours, suite.Faults) {
		t.Run(b.Name, func(t *testing.T) {
			b.Run(t, suite.Emulator(t, cuda.EmulatorOptions{}))
		})
	}
}

func TestInjectedFaults(t *testing.T) { suite.InjectedFaults(t) }

func TestGPU(t *testing.T) { suite.OnGPU(t) }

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
	suite.RunInChild(t, "TestGPU", append(testenv.DriverEnv(t), suite.ChildVariable+"=driver", "CUASYNC_EMULATOR_DEVICES=2")...)
}
