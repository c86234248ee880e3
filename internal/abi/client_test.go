package abi_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

var variant = flag.String("variant", "", "test the library in build/race, build/asan or build/arm64; see make check-variants")

func needsPlainProcess(t *testing.T) {
	if *variant == "asan" || *variant == "arm64" {
		t.Skip("AddressSanitizer and qemu report fatal signals in their own way")
	}
}

// client is a C program of scenarios, built from a folder of testdata.
type client string

func buildClient(t *testing.T, folder string, flags ...string) client {
	t.Helper()
	compiler, program := "gcc", filepath.Join(t.TempDir(), "client")
	library := filepath.Join(testenv.Root(t), "build", *variant, "libcuasync.so")
	switch *variant {
	case "":
		library = testenv.Runtime(t)
	case "asan":
		flags = append(flags, "-fsanitize=address")
	case "arm64":
		compiler = "aarch64-linux-gnu-gcc"
	}
	sources, _ := filepath.Glob(filepath.Join("testdata", folder, "*.c"))
	args := slices.Concat(flags, sources, []string{
		"-D_GNU_SOURCE", "-g", "-O1", "-Wall", "-Werror", "-rdynamic", "-fopenmp", "-I../../include", "-o", program,
		library, "-Wl,-rpath," + filepath.Dir(library), "-lm",
	})
	if out, err := exec.Command(compiler, args...).CombinedOutput(); err != nil {
		t.Fatalf("gcc: %v\n%s", err, out)
	}
	return client(program)
}

func firstCore(t *testing.T) string {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	core := 0
	for !allowed.IsSet(core) {
		core++
	}
	return strconv.Itoa(core)
}

// command prepares a scenario, given as "NAME N" after any variables.
func (c client) command(t *testing.T, line string) *exec.Cmd {
	words := strings.Fields(line)
	args := append([]string{string(c)}, words[len(words)-2:]...)
	if *variant == "arm64" {
		// On two x86 cores, qemu 7.2 lets a load-acquire pass an earlier store-release, which arm64 forbids.
		args = append([]string{"taskset", "-c", firstCore(t), "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"}, args...)
	}
	cmd := testenv.Exec(t, args[0], args[1:]...)
	cmd.Env = slices.Concat(os.Environ(), words[:len(words)-2], []string{"ASAN_OPTIONS=detect_stack_use_after_return=1", "GORACE=halt_on_error=1"})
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

// expectSignal runs a scenario that must die by a signal, with just the output given.
func (c client) expectSignal(t *testing.T, line string, signal syscall.Signal, output string) {
	t.Helper()
	t.Run(line, func(t *testing.T) {
		cmd := c.command(t, line)
		got, err := cmd.CombinedOutput()
		if cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != signal || string(got) != output {
			t.Errorf("%v, want %v and %q:\n%s", err, signal, output, got)
		}
	})
}
