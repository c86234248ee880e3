package abi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

func TestHostClient(t *testing.T) {
	c := buildClient(t, "hosts", "testdata/gpu/main.c")
	for name, env := range map[string][]string{"emulator": {"CUASYNC_BACKEND=emulator"}, "driver": testenv.DriverEnv(t)} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range append(env, "KERNELS=../device/testdata/kernels.ptx") {
				key, value, _ := strings.Cut(variable, "=")
				t.Setenv(key, value)
			}
			checkGraphs(t, c)
			checkRecovery(t, c)
			checkSparse(t, c)
			if name == "driver" {
				c.expect(t, "context_is_shared 0", 0, messages+endOfMain)
			} else { // Over a driver a free is put off.
				c.expect(t, "spmv 6", 1, "cuasync.*SpMV: the workspace bytes .* which was freed.*\n")
			}
		})
	}
}

// messages is any number of errors, from the runtime or the emulated driver.
const messages = "(cuasync.*\n)*"

func checkGraphs(t *testing.T, c client) {
	for _, scenario := range []string{"diamonds 300", "CUASYNC_SEED=3 diamonds 5", "branches_overlap 0", "earlier_work 0", "earlier_work 1", "never_ended 0"} {
		c.expect(t, scenario, 0, endOfMain)
	}
	for n, action := range []string{
		"synchronize", "allocate memory", "free memory", "make a token", "wait for a token", "launch a graph", "begin another capture", "run an SpGEMM.*", "",
	} {
		first := "cuasync: cannot " + action + " while the stream captures a graph.*\n"
		if action == "" {
			first = "cuasync: a stream of one capture cannot wait for a stream of another.*\n"
		}
		c.expect(t, fmt.Sprint("CUASYNC_ON_ERROR=continue not_capturable ", n), 0,
			first+"cuasync: ending a capture: there is no graph.*\ncuasync: launching 0x0: it is not a graph.*\n"+endOfMain)
	}
	c.expect(t, "not_capturable 0", 1, "cuasync: cannot synchronize .*\n")
}

func checkRecovery(t *testing.T, c client) {
	const fault = "cuasync: device 0 failed: .*add.*\n"
	c.expect(t, "fault_and_reset 3", 0, "("+messages+fault+"){3}"+messages+endOfMain)
	c.expect(t, "unnoticed_fault 1", 0, messages+fault+messages+endOfMain)
	c.expect(t, "unnoticed_fault 0", 1, messages+fault)
	c.expect(t, "mistake 0", 1, messages+"cuasync: there is no device 99.*\ncuasync: there is no device 98.*\n")
}

func checkSparse(t *testing.T, c client) {
	c.expect(t, "spmv 0", 0, "210 301\n"+endOfMain)
	c.expect(t, "spmv 9", 0, "421 601\n"+endOfMain)
	c.expect(t, "spgemm 0", 0, "3: 1 8 9\n"+endOfMain)
	c.expect(t, "spmv 3", 0, "cuasync: warning: SpMV: it reads the values of C, in which nothing has written element 0\n.*\n"+endOfMain)
	for scenario, message := range map[string]string{
		"spmv 1":                       "SpMV: the values of B take 8 bytes at .*: that is out of bounds, 4 bytes past the end",
		"spmv 2":                       "SpMV: the values of B .* unregistered host memory",
		"CUASYNC_CHECKS=strict spmv 3": "SpMV: it reads the values of C, in which nothing",
		"spmv 4":                       "SpMV: the column indices of A give entry 2 the index 2",
		"spmv 5":                       "SpMV: the shapes do not agree",
		"spmv 7":                       "missing dependency: .* a fill of 8 bytes .* writes them, and SpMV .* reads them",
		"spmv 8":                       "SpMV: 0x[0-9a-f]+ is not a sparse descriptor",
		"spgemm 1":                     "SpGEMM: its work estimation must first be called with a buffer",
		"spgemm 2":                     "SpGEMM: its buffer has 43 bytes, but needs 44",
		"spgemm 3":                     "SpGEMM: the row positions of C are null",
	} {
		c.expect(t, "CUASYNC_MEMORY_POOL=off "+scenario, 1, "cuasync.*"+message+".*\n"+messages)
	}
}
