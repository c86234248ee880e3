package abi_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

// client is a C program of scenarios, built from a folder of testdata.
type client string

func buildClient(t *testing.T, folder string, flags ...string) client {
	t.Helper()
	library, program := testenv.Runtime(t), filepath.Join(t.TempDir(), "client")
	sources, _ := filepath.Glob(filepath.Join("testdata", folder, "*.c"))
	args := slices.Concat(flags, sources, []string{
		"-D_GNU_SOURCE", "-g", "-O1", "-Wall", "-Werror", "-rdynamic", "-I../../include", "-o", program,
		library, "-Wl,-rpath," + filepath.Dir(library),
	})
	if out, err := exec.Command("gcc", args...).CombinedOutput(); err != nil {
		t.Fatalf("gcc: %v\n%s", err, out)
	}
	return client(program)
}

// command prepares a scenario, given as "NAME N" after any variables.
func (c client) command(t *testing.T, line string) *exec.Cmd {
	words := strings.Fields(line)
	cmd := testenv.Exec(t, string(c), words[len(words)-2:]...)
	cmd.Env = slices.Concat(os.Environ(), words[:len(words)-2], []string{"ASAN_OPTIONS=detect_stack_use_after_return=1"})
	return cmd
}

// expect runs a scenario, and matches all its output against a regular expression.
func (c client) expect(t *testing.T, line string, status int, output string) {
	t.Helper()
	t.Run(line, func(t *testing.T) {
		cmd := c.command(t, line)
		got, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile(`^`+output+`$`).Match(got) {
			t.Errorf("%v, want status %d and %q:\n%s", err, status, output, got)
		}
	})
}
