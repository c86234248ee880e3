// Package suite tests how package cuda behaves, in terms that hold on every back
// end. The test at the root of the repository runs it on each one that is present.
// The kernels are embedded, so a compiled test needs no source tree.
package suite

import (
	"slices"
	"testing"

	"github.com/cuasync/cuasync/cuda"
)

// Behaviour is one test of the suite.
type Behaviour struct {
	Name string
	run  func(*rig)
}

// Run tests the behaviour on a runtime, which it closes when t ends. It skips if
// it needs more devices than the runtime has.
func (b Behaviour) Run(t *testing.T, runtime *cuda.Runtime) { b.run(newRig(t, runtime)) }

// Behaviours leave the GPU usable, so one process can run them all.
var Behaviours = slices.Concat(launchBehaviours, numberBehaviours, sourceBehaviours, tensorBehaviours, occupancyBehaviours,
	memoryBehaviours, rowBehaviours, orderBehaviours, serviceBehaviours, graphBehaviours, deviceBehaviours)

// Emulator opens an emulator with the two devices that the whole suite needs.
func Emulator(t *testing.T, options cuda.EmulatorOptions) *cuda.Runtime {
	t.Helper()
	options.Devices = 2
	runtime, err := cuda.OpenEmulator(options)
	if err != nil {
		t.Fatal(err)
	}
	return runtime
}
