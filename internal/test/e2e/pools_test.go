package e2e

import (
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

// Run this with -count=100 after a change to the scheduler.
func TestAsyncProgramsOnEveryPool(t *testing.T) {
	t.Parallel()
	prefix := testenv.LLVM(t)
	for _, level := range []string{"-O0", "-O3"} {
		for _, workers := range []string{"1", "2", "64"} {
			for _, p := range litPrograms(t, "testdata/async") {
				p.Script = strings.ReplaceAll(p.Script, "mlir-runner -O0", "mlir-runner "+level)
				t.Run(level+"/"+workers+"/"+p.name, func(t *testing.T) {
					t.Parallel()
					p.run(t, prefix, nil, []string{"CUASYNC_WORKERS=" + workers})
				})
			}
		}
	}
}
