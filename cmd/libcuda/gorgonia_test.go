package main_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

var largeBatch = flag.Bool("large-batch", false, "also run gorgonia/cu's TestLargeBatch, which spins through 100,000 launches")

// lockedRunner calls gorgonia/cu's tests on locked threads. They make a context
// current without locking, so on any driver they fail if the goroutine moves.
const lockedRunner = `package cu

import (
	"runtime"
	"testing"
)

func TestLocked(t *testing.T) {
	for name, test := range map[string]func(*testing.T){%s} {
		t.Run(name, func(t *testing.T) {
			runtime.LockOSThread()
			test(t)
		})
	}
}
`

// finishLastBatch mends a race in TestBatchContext. Its goroutine signals "work" and
// then "done"; when the loop sees both at once it may take the second, and the driver
// is never given the last batch. TestLargeBatch has the missing call.
func finishLastBatch(t *testing.T, module string) {
	const leave = "case <-doneChan:\n"
	path := filepath.Join(module, "batch_test.go")
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, bytes.Replace(text, []byte(leave), []byte(leave+"bctx.DoWork()\n"), 1), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// TestGorgonia runs gorgonia/cu's own tests in a scratch copy of its module.
func TestGorgonia(t *testing.T) {
	include, library := filepath.Dir(header(t)), filepath.Dir(testenv.Driver(t))
	run(t, "", nil, "go", "mod", "download", "gorgonia.org/cu")
	source := strings.TrimSpace(run(t, "", nil, "go", "list", "-m", "-f", "{{.Dir}}", "gorgonia.org/cu"))
	module := t.TempDir()
	err := os.CopyFS(module, os.DirFS(source))

	names := testNames(t, module)
	var entries string
	for _, name := range names {
		entries += fmt.Sprintf("%q: %[1]s,", name)
	}
	err = errors.Join(err, os.WriteFile(filepath.Join(module, "locked_test.go"), fmt.Appendf(nil, lockedRunner, entries), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	finishLastBatch(t, module)

	env := append(testenv.DriverEnv(t), "C_INCLUDE_PATH="+include, "LIBRARY_PATH="+library, "GOFLAGS=-mod=mod", "GOWORK=off")
	output := run(t, module, env, "go", "test", "-trimpath", "-vet=off", "-count=1", "-v", "-run", "^TestLocked$", ".")
	if passed := strings.Count(output, "--- PASS: TestLocked/"); passed != len(names) || passed < 19 {
		t.Errorf("%d of %d tests passed:\n%s", passed, len(names), output)
	}
}

func testNames(t *testing.T, module string) (names []string) {
	files, _ := filepath.Glob(filepath.Join(module, "*_test.go"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`(?m)^func (Test\w+)\(`).FindAllStringSubmatch(string(text), -1) {
			if match[1] != "TestLargeBatch" || *largeBatch {
				names = append(names, match[1])
			}
		}
	}
	return names
}
