package main_test

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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

// declaredFunctions returns the names of the functions in cuda.h, for both kinds of default stream.
func declaredFunctions(t *testing.T) (names []string) {
	t.Helper()
	for _, flag := range []string{"-U", "-D"} {
		declarations := run(t, "", nil, testenv.Program(t, "gcc"), "-E", "-P", flag+"CUDA_API_PER_THREAD_DEFAULT_STREAM", header(t))
		for _, match := range regexp.MustCompile(`(inline )?CUresult\s+(cu\w+)\s*\(`).FindAllStringSubmatch(declarations, -1) {
			if match[1] == "" {
				names = append(names, match[2])
			}
		}
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) < 500 {
		t.Fatalf("found only %d functions in cuda.h", len(names))
	}
	return names
}

// versions lists "name version flags symbol": what cuGetProcAddress must find. The
// nth version of a function's type in cudaTypedefs.h is that of its form _vn.
func versions(t *testing.T) string {
	t.Helper()
	typedefs, err := os.ReadFile(filepath.Join(filepath.Dir(header(t)), "cudaTypedefs.h"))
	if err != nil {
		t.Fatal(err)
	}
	since := map[string][]int{}
	for _, match := range regexp.MustCompile(`\*PFN_(cu\w+)_v(\d+)\)`).FindAllStringSubmatch(string(typedefs), -1) {
		version, _ := strconv.Atoi(match[2])
		since[match[1]] = append(since[match[1]], version)
	}
	var list strings.Builder
	form := regexp.MustCompile(`^(cu[^_]+)(?:_v(\d))?(_pt..)?$`)
	for _, symbol := range declaredFunctions(t) {
		parts := form.FindStringSubmatch(symbol)
		n, _ := strconv.Atoi(cmp.Or(parts[2], "1"))
		flags := 1 + len(parts[3])/len("_ptsz")
		if all := slices.Compact(slices.Sorted(slices.Values(since[parts[1]]))); n <= len(all) {
			fmt.Fprintln(&list, parts[1], all[n-1], flags, symbol)
		}
	}
	if n := strings.Count(list.String(), "\n"); n < 450 {
		t.Fatalf("found only %d versions in cudaTypedefs.h", n)
	}
	return list.String()
}

// cases holds what each case of each C client must print.
var cases = map[string]map[string]string{
	"client": {
		"initialization": `^cuasync emulator: cuTexObjectDestroy is not implemented`,
		"contexts":       `(?s)no current context.*runtime.LockOSThread.*kernel add: it was loaded in another context`,
		"queries":        `^.*is not a live handle.*\n$`,
		"launches":       `kernel empty: .*cluster.*2.* does not divide`,
		"bad_ptx":        `frobnicate`,
		"sticky":         `^.*host function may not.*\ncuasync emulator: kernel add, block \(0,0,0\), thread \(0,0,0\), PTX line \d+: .*null.*\n$`,
		"output":         `^before\n42\nafter\n$`,
		"memory":         `unmapped|no memory of this process`,
		"graphs":         `topology`,
		"addresses":      `^$`,
		"forks":          `^(cuasync emulator: a forked child .*\n){2}$`,
	},
	"per_thread": {
		"identity":     `^.*is not a live handle.*\n$`,
		"many_threads": `^$`,
		"captured":     `^$`,
		"race":         `missing dependency`,
	},
	"code": {
		"libraries":         `frobnicate`,
		"managed_variables": `^$`,
		"links":             `two inputs define`,
		"functions":         `cluster.*4.* does not divide`,
		"occupancy":         `^$`,
		"staged":            `kernel add`,
	},
	"memory": {
		"pools":                  `default pool cannot be destroyed`,
		"pool_access":            `on device 1, and the kernel runs on device 0`,
		"pool_use_after_free":    `was freed`,
		"pool_free_race":         `missing dependency.*kernel add on stream 3.*cuMemFreeAsync on stream 4 frees them`,
		"pool_outlives_contexts": `^$`,
		"rows":                   `exceeds the pitch`,
		"tensor_maps":            `globalAddress`,
		"pointers":               `^$`,
	},
}

func TestCClients(t *testing.T) {
	env := append(testenv.DriverEnv(t), "CUASYNC_EMULATOR_DEVICES=2",
		"FUNCTIONS="+strings.Join(declaredFunctions(t), " "), "VERSIONS="+versions(t))
	for source, printed := range cases {
		client := filepath.Join(t.TempDir(), source)
		run(t, "", nil, testenv.Program(t, "gcc"), "-Wall", "-Werror", "-pthread", "-I", filepath.Dir(header(t)),
			"-o", client, "testdata/"+source+".c", testenv.Driver(t))
		for name, want := range printed {
			t.Run(name, func(t *testing.T) {
				got := run(t, "", env, client, name, "../../internal/driver/emu/testdata/kernels.ptx")
				if !regexp.MustCompile(want).MatchString(got) {
					t.Errorf("the output does not match %s:\n%s", want, got)
				}
			})
		}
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
