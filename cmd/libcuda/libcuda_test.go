package main_test

import (
	"context"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cuasync/cuasync/internal/testenv"
)

// run returns all that a command prints, and ends the test if it fails.
func run(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, name, args...)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func header(t *testing.T) string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(testenv.CUDARoot(t), "targets", "*", "include", "cuda.h"))
	if len(found) == 0 {
		testenv.Missing(t, "CUDA_ROOT has no cuda.h")
	}
	return found[0]
}

func TestCClient(t *testing.T) {
	client := filepath.Join(t.TempDir(), "client")
	run(t, "", nil, testenv.Program(t, "gcc"), "-Wall", "-Werror", "-pthread", "-I", filepath.Dir(header(t)), "-o", client, "testdata/client.c", testenv.Driver(t))
	for name, printed := range map[string]string{
		"initialization": `^cuasync emulator: cuTexObjectDestroy is not implemented`,
		"contexts":       `kernel add: it was loaded in another context`,
		"launches":       `kernel empty: cluster \(2,1,1\) does not divide grid \(3,1,1\)`,
		"bad_ptx":        `frobnicate`,
		"sticky":         `^.*host function may not.*\ncuasync emulator: kernel add, block \(0,0,0\), thread \(0,0,0\), PTX line \d+: .*null.*\n$`,
		"output":         `^before\n42\nafter\n$`,
		"memory":         `unmapped|no memory of this process`,
		"graphs":         `topology`,
		"addresses":      `^$`,
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, "", testenv.DriverEnv(t), client, name, "../../internal/emu/testdata/kernels.ptx")
			if !regexp.MustCompile(printed).MatchString(got) {
				t.Errorf("the output does not match %s:\n%s", printed, got)
			}
		})
	}
}

func TestExportsAreThoseOfTheHeader(t *testing.T) {
	declarations := run(t, "", nil, testenv.Program(t, "gcc"), "-E", "-P", header(t))
	library, err := elf.Open(testenv.Driver(t))
	if err != nil {
		t.Fatal(err)
	}
	defer library.Close()
	if names, _ := library.DynString(elf.DT_SONAME); !slices.Equal(names, []string{"libcuda.so.1"}) {
		t.Errorf("the soname is %q", names)
	}
	symbols, _ := library.DynamicSymbols()
	exported := map[string]bool{}
	for _, symbol := range symbols {
		if symbol.Section == elf.SHN_UNDEF {
			continue
		}
		if exported[symbol.Name] = true; !strings.HasPrefix(symbol.Name, "cu") {
			t.Errorf("%s is exported", symbol.Name)
		}
	}
	functions := regexp.MustCompile(`CUresult\s+(cu\w+)\s*\(`).FindAllStringSubmatch(declarations, -1)
	if len(functions) < 400 {
		t.Fatalf("found only %d functions in cuda.h", len(functions))
	}
	for _, function := range functions {
		if !exported[function[1]] {
			t.Errorf("%s is not exported", function[1])
		}
	}
}
