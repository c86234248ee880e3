package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/lit"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

// mode is one way to run the programs. Its features are what REQUIRES and
// UNSUPPORTED lines test.
type mode struct {
	major    string // of MLIR
	backend  string // the emulator itself, or the NVIDIA back end over it as a driver
	compiled bool   // through the command, in place of mlir-opt and mlir-runner
	folders  []string
	// respell adapts RUN lines, which are written for MLIR 22.
	respell []string
}

// commandInputs holds programs whose RUN lines call the command themselves.
const commandInputs = "internal/test/e2e/testdata/command"

var everywhere = []string{"testdata", "examples"}

var modes = []mode{
	{major: "22", backend: "emulator", folders: everywhere},
	{major: "22", backend: "driver", folders: everywhere},
	{major: "22", backend: "emulator", compiled: true, folders: []string{"testdata", "examples", commandInputs}},
	{major: "19", backend: "emulator", folders: everywhere, respell: []string{
		// MLIR 19 lowers gpu.global_id through a dialect that it does not load.
		" -convert-gpu-to-nvvm", " -test-gpu-rewrite -convert-gpu-to-nvvm",
	}},
	{major: "19", backend: "driver", compiled: true, folders: []string{"testdata/gpu", "examples"}},
	{major: "19", backend: "emulator", compiled: true, folders: []string{commandInputs}},
	{major: "16", backend: "emulator", folders: []string{"testdata/async"}, respell: []string{
		"-convert-to-llvm", "-convert-memref-to-llvm -convert-arith-to-llvm -convert-func-to-llvm -convert-cf-to-llvm",
	}},
}

func (m mode) features() []string {
	list := []string{"mlir" + m.major, m.backend}
	if m.compiled {
		list = append(list, "compiled")
	}
	return list
}

func TestPrograms(t *testing.T) {
	t.Parallel()
	for _, m := range modes {
		t.Run(strings.Join(m.features(), "-"), func(t *testing.T) {
			prefix := testenv.LLVM(t)
			if m.major != "22" {
				prefix = testenv.OlderLLVM(t, m.major)
			}
			var first, env []string
			if m.compiled {
				first = []string{filepath.Join(testenv.Root(t), "internal/test/e2e/testdata/compiled"), filepath.Dir(testenv.Command(t))}
			}
			if m.backend == "driver" {
				env = testenv.DriverEnv(t)
			}
			for _, p := range litPrograms(t, m.folders...) {
				if !p.Suits(append(m.features(), lit.Toolkit)...) || m.backend == "driver" && !p.usesGPU() {
					continue
				}
				p.Script = strings.NewReplacer(m.respell...).Replace(p.Script)
				t.Run(p.name, func(t *testing.T) {
					t.Parallel()
					p.run(t, prefix, first, env)
				})
			}
		})
	}
}
