package e2e

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

func TestPython(t *testing.T) {
	t.Parallel()
	root := testenv.Root(t)
	testenv.Runtime(t)
	common := []string{"PYTHON=" + testenv.Python(t), "PYTHONPATH=" + filepath.Join(root, "python"), "PYTHONDONTWRITEBYTECODE=1"}
	const pytest = `"$PYTHON" -m pytest -q -p no:cacheprovider `
	for name, env := range map[string][]string{"emulator": nil, "driver": testenv.DriverEnv(t)} {
		t.Run(name, func(t *testing.T) {
			env := append(env, common...)
			report := shell(t, root, pytest+"examples/test_kernels.py || echo status $?", env...)
			want := `(?s)^\.F\. .*\nE +cuasync.Error: device 0 failed: [^\n]*store_kernel.*illegal 4-byte write.*\n1 failed, 2 passed in .*\nstatus 1\n$`
			if !regexp.MustCompile(want).MatchString(report) {
				t.Errorf("pytest printed\n%s", report)
			}
			shell(t, root, pytest+"python/test_cuasync.py", env...)
		})
	}
}
