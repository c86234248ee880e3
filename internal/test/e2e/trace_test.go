package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

// spansIn spells each span of a trace on a line, with its details.
func spansIn(t *testing.T, file string) string {
	var lines strings.Builder
	for _, e := range testenv.ReadTrace(t, file) {
		if e.Ph == "X" {
			fmt.Fprintln(&lines, e.Name, e.Args)
		}
	}
	return lines.String()
}

func TestTrace(t *testing.T) {
	t.Parallel()
	source := filepath.Join(testenv.Root(t), "internal/test/e2e/testdata/traced.mlir")
	at := func(comment string) string {
		before, _, _ := strings.Cut(readFile(t, source), "{ // "+comment)
		return fmt.Sprintf(`source:.*traced.mlir:%d\b`, strings.Count(before, "\n")+1)
	}
	onDevice := []string{
		`fill map\[bytes:256\]`,
		`copy map\[bytes:256 direction:host to device host memory:pageable\]`,
		`main_kernel map\[block:32x1x1 grid:2x1x1 ` + at("kernel"),
		`copy map\[bytes:256 direction:device to host host memory:pinned\]`,
		`synchronize map\[waits for:copy\]`,
	}
	compiled := append([]string{`main.task_1 map\[` + at("first"), `main.task_2 map\[` + at("second"), `await map\[waits for:main.task_2\]`}, onDevice...)
	const underRunner = `cuasync lower "$SOURCE" | mlir-runner -O1 --entry-point-result=void --shared-libs="$RUNTIME"`
	for name, c := range map[string]struct {
		script string
		env    []string
		want   []string
	}{
		"emulator": {`cuasync run "$SOURCE"`, nil, compiled},
		"driver":   {`cuasync run "$SOURCE"`, testenv.DriverEnv(t), compiled},
		"jit":      {underRunner, nil, append([]string{`async_execute_fn map`, `await map\[waits for:async_execute_fn_0\]`}, onDevice...)},
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "trace.json")
			shell(t, t.TempDir(), c.script, append(c.env, "CUASYNC_TRACE="+file, "SOURCE="+source, "RUNTIME="+testenv.Runtime(t),
				onPath(filepath.Dir(testenv.Command(t)), filepath.Join(testenv.LLVM(t), "bin")))...)
			spans := spansIn(t, file)
			for _, want := range c.want {
				if !regexp.MustCompile("(?m)^" + want).MatchString(spans) {
					t.Errorf("no span matches %s:\n%s", want, spans)
				}
			}
		})
	}
}
