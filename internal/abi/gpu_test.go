package abi_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

func TestGPUClient(t *testing.T) {
	c := buildClient(t, "gpu")
	// Only the NVIDIA back end lets C launch and wait by itself.
	for name, env := range map[string][]string{"emulator": {"CUASYNC_BACKEND=emulator"}, "driver": append(testenv.DriverEnv(t), "CUASYNC_MEMORY_POOL=on")} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range append(env, "KERNELS=../device/testdata/kernels.ptx") {
				key, value, _ := strings.Cut(variable, "=")
				t.Setenv(key, value)
			}
			checkGoodUse(t, c)
			checkTasks(t, c)
			if name == "driver" {
				for _, scenario := range []string{"host_streams 0", "short_lived_host_streams 200", "host_capture 0"} {
					c.expect(t, scenario, 0, endOfMain)
				}
				// The client uses the driver itself, so by default its frees go there.
				for _, scenario := range []string{"short_lived_host_streams 200", "host_capture 0", "free_after_token 300", "CUASYNC_WORKERS=1 waiting_tasks 600", "tensor_maps 1"} {
					c.expect(t, "CUASYNC_MEMORY_POOL=auto "+scenario, 0, endOfMain)
				}
			}
			checkMistakes(t, c)
			checkTrace(t, c)
		})
	}
}

func TestAFreeWaitsForTheHostsOwnWork(t *testing.T) {
	if *variant == "arm64" {
		t.Skip("the emulated driver is built for this machine only")
	}
	folder, env := t.TempDir(), testenv.DriverEnv(t)
	for _, variable := range env {
		key, value, _ := strings.Cut(variable, "=")
		t.Setenv(key, value)
	}
	driverFolder, _, _ := strings.Cut(os.Getenv("LD_LIBRARY_PATH"), ":")
	for name, flags := range map[string][]string{"opens.so": nil, "linked.so": {"-DLINKED", "-Wl,--no-as-needed", "-L" + driverFolder, "-l:libcuda.so.1"}} {
		args := append([]string{"-shared", "-fPIC", "-o", filepath.Join(folder, name), "testdata/sharing/other/other.c"}, flags...)
		if out, err := exec.Command("gcc", args...).CombinedOutput(); err != nil {
			t.Fatalf("gcc: %v\n%s", err, out)
		}
	}
	var flags []string
	if *variant == "" {
		flags = append(flags, "-fsanitize=address") // The search for the driver's name must not upset it.
	}
	c := buildClient(t, "sharing", flags...)
	t.Chdir(folder)
	for _, scenario := range []string{
		"OTHER=libcuda.so.1 before 0", "OTHER=libcuda.so.1 passes_a_stream 0", "OTHER=./opens.so later 0", "OTHER=./linked.so later 0",
	} {
		c.expect(t, scenario, 0, endOfMain)
	}
}

// emulatorDetail is what the emulated driver adds on standard error.
const emulatorDetail = "(cuasync emulator: .*\n)?"

func checkGoodUse(t *testing.T, c client) {
	for _, scenario := range []string{
		"leak 100000", "misuse 600", "threads 500", "forms 0", "one_buffer_for_names 0", "reload 300", "tensor_maps 1",
		"free_after_token 300",
	} {
		c.expect(t, scenario, 0, endOfMain)
	}
	c.expect(t, "after_main 0", 0, "("+endOfMain+"hello\n|hello\n"+endOfMain+")")
	c.expect(t, "CUASYNC_EMULATOR_DEVICES=2 device_per_thread 0", 0,
		emulatorDetail+"cuasync: device 1 failed: .*add.*\n"+endOfMain)
	c.expect(t, "CUASYNC_LEAKS=report never_given_back 77", 0, endOfMain+"cuasync: leaked at exit:\n"+
		"  device 0: leaked 77 bytes of device memory at 0x[0-9a-f]+\n  modules still loaded: 1\n")
}

func checkTasks(t *testing.T, c client) {
	for _, scenario := range []string{
		"CUASYNC_WORKERS=1 waiting_tasks 600", "CUASYNC_WORKERS=2 waiting_tasks 1800", "CUASYNC_EMULATOR_DEVICES=2 device_per_task 50", "float_mode 0",
		"register_while_busy 300",
	} {
		c.expect(t, scenario, 0, endOfMain)
	}
}

func checkMistakes(t *testing.T, c client) {
	for scenario, message := range map[string]string{
		"bad_launch 0":      "launching kernel add: the grid's x size is -1",
		"bad_launch 1":      "launching kernel add .* 1056 threads",
		"bad_launch 2":      "launching kernel add .* 16 bytes, but 0 were given",
		"bad_launch 3":      "launching kernel add: it takes 2 arguments, but 1 were given",
		"bad_launch 4":      "launching 0x[0-9a-f]+: it is not a function of a loaded module",
		"bad_launch 5":      "launching kernel add: the size of dynamic shared memory is -4",
		"late_fault 0":      "device 0 failed: (kernel append,|.*; the unfinished kernel was append)",
		"foreign_stream 0":  "(0x[0-9a-f]+ is not a stream or event|using the stream 0x[0-9a-f]+: .*INVALID_HANDLE)",
		"fault_in_task 0":   "device 0 failed: (kernel add,|.*; the unfinished kernel was add)",
		"register_scalar 0": "no registered host memory starts at 0x",
	} {
		output := emulatorDetail + "cuasync: " + message + ".*\n"
		c.expect(t, scenario, 1, output)
		c.expect(t, "CUASYNC_ON_ERROR=continue "+scenario, 0, output+endOfMain)
	}
	c.expect(t, "tensor_maps 2", 1, "cuasync: encoding a tensor map: the memref's innermost stride is 2.*\n")
}

// checkTrace follows each arrow from the span that it starts in to the one that it ends in.
func checkTrace(t *testing.T, c client) {
	path := filepath.Join(t.TempDir(), "trace.json")
	t.Setenv("CUASYNC_TRACE", path)
	c.expect(t, "misuse 1", 0, endOfMain)
	var events []struct {
		Ph, Name string
		Tid, ID  int
		Ts, Dur  float64
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &events)
	}
	if err != nil {
		t.Fatal(err)
	}
	ends := map[string]map[int]string{"s": {}, "f": {}}
	for _, end := range events {
		for _, span := range events {
			if ends[end.Ph] != nil && span.Ph == "X" && span.Name != "synchronize" && span.Tid == end.Tid && span.Ts <= end.Ts && end.Ts <= span.Ts+span.Dur {
				ends[end.Ph][end.ID] = span.Name
			}
		}
	}
	var arrows []string
	for id, from := range ends["s"] {
		if from != "complete" { // A wait that outlasts its spin sleeps on a token too.
			arrows = append(arrows, from+" to "+ends["f"][id])
		}
	}
	slices.Sort(arrows)
	if !slices.Equal(arrows, []string{"append to append", "append to append", "append to resume", "nothing to resume"}) {
		t.Errorf("arrows: %q", arrows)
	}
}
