package main_test

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

// run returns all that a command prints, and ends the test if it fails.
func run(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	command := testenv.Exec(t, name, args...)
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

// declaredFunctions returns the names of the functions in cuda.h.
func declaredFunctions(t *testing.T) (names []string) {
	t.Helper()
	declarations := run(t, "", nil, testenv.Program(t, "gcc"), "-E", "-P", header(t))
	for _, match := range regexp.MustCompile(`CUresult\s+(cu\w+)\s*\(`).FindAllStringSubmatch(declarations, -1) {
		names = append(names, match[1])
	}
	if len(names) < 400 {
		t.Fatalf("found only %d functions in cuda.h", len(names))
	}
	return names
}

func TestCClient(t *testing.T) {
	env := append(testenv.DriverEnv(t), "FUNCTIONS="+strings.Join(declaredFunctions(t), " "))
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
		"forks":          `^(cuasync emulator: a forked child .*\n){2}$`,
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, "", env, client, name, "../../internal/driver/emu/testdata/kernels.ptx")
			if !regexp.MustCompile(printed).MatchString(got) {
				t.Errorf("the output does not match %s:\n%s", printed, got)
			}
		})
	}
}

func TestExportsAreThoseOfTheHeader(t *testing.T) {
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
	for _, name := range declaredFunctions(t) {
		if !exported[name] {
			t.Errorf("%s is not exported", name)
		}
	}
}
