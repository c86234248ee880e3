package abi_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/testenv"
)

func TestGPUClient(t *testing.T) {
	library, program := testenv.Runtime(t), filepath.Join(t.TempDir(), "client")
	sources, _ := filepath.Glob("testdata/gpu/*.c")
	build := exec.Command("gcc", append(sources, "-D_GNU_SOURCE", "-O1", "-Wall", "-Werror", "-rdynamic", "-I../../include",
		"-o", program, library, "-Wl,-rpath,"+filepath.Dir(library))...)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("gcc: %v\n%s", err, out)
	}
	// Only the NVIDIA back end lets C launch and wait by itself.
	for name, env := range map[string][]string{"emulator": {"CUASYNC_BACKEND=emulator"}, "driver": testenv.DriverEnv(t)} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range append(env, "KERNELS=../device/testdata/kernels.ptx") {
				key, value, _ := strings.Cut(variable, "=")
				t.Setenv(key, value)
			}
			checkGoodUse(t, asyncClient(program))
			checkMistakes(t, asyncClient(program))
		})
	}
}

// emulatorDetail is what the emulated driver adds on standard error.
const emulatorDetail = "(cuasync emulator: .*\n)?"

func checkGoodUse(t *testing.T, client asyncClient) {
	for _, scenario := range []string{
		"leak 100000", "misuse 600", "threads 500", "forms 0", "one_buffer_for_names 0", "reload 300", "tensor_maps 1",
	} {
		client.expect(t, scenario, 0, endOfMain)
	}
	client.expect(t, "after_main 0", 0, "("+endOfMain+"hello\n|hello\n"+endOfMain+")")
	client.expect(t, "CUASYNC_EMULATOR_DEVICES=2 device_per_thread 0", 0,
		emulatorDetail+"cuasync: device 1 failed: .* add\n"+endOfMain)
	client.expect(t, "CUASYNC_LEAKS=report never_given_back 77", 0, endOfMain+"cuasync: leaked at exit:\n"+
		"  device 0: leaked 77 bytes of device memory at 0x[0-9a-f]+\n  modules still loaded: 1\n")
}

func checkMistakes(t *testing.T, client asyncClient) {
	for scenario, message := range map[string]string{
		"bad_launch 0":      "launching kernel add: the grid's x size is -1",
		"bad_launch 1":      "launching kernel add .* 1056 threads",
		"bad_launch 2":      "launching kernel add .* 16 bytes, but 0 were given",
		"bad_launch 3":      "launching kernel add: it takes 2 arguments, but 1 were given",
		"bad_launch 4":      "launching 0x[0-9a-f]+: it is not a function of a loaded module",
		"bad_launch 5":      "launching kernel add: the size of dynamic shared memory is -4",
		"late_fault 0":      "device 0 failed: .*; the unfinished kernel was append",
		"foreign_stream 0":  "0x[0-9a-f]+ is not a stream or event",
		"register_scalar 0": "no registered host memory starts at 0x",
	} {
		output := emulatorDetail + "cuasync: " + message + ".*\n"
		client.expect(t, scenario, 1, output)
		client.expect(t, "CUASYNC_ON_ERROR=continue "+scenario, 0, output+endOfMain)
	}
	client.expect(t, "tensor_maps 2", 1, "cuasync: encoding a tensor map: the memref's innermost stride is 2.*\n")
}
