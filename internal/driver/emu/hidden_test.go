//go:build cgo && linux

package emu

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/hostmem"
)

// Each case returns an address for the host to read, and what the report says of it.
var hostAccesses = map[string]func(m *machine) (driver.Ptr, string){
	"small": func(m *machine) (driver.Ptr, string) {
		for range 3000 { // more than the first table holds
			must(m.Alloc(driver.DeviceMemory, 8))
		}
		p := m.zeros(driver.DeviceMemory, 4)
		return p + 8, fmt.Sprintf("at offset 8 of a device allocation of 16 bytes at %#x;", p)
	},
	"large": func(m *machine) (driver.Ptr, string) {
		return must(m.Alloc(driver.DeviceMemory, 3<<30)) + 2<<30, "at offset 2147483648 of a device allocation of 3221225472 bytes"
	},
	"freed": func(m *machine) (driver.Ptr, string) {
		p := m.zeros(driver.DeviceMemory, 4)
		m.ok(m.Free(driver.DeviceMemory, p))
		return p, "which was freed"
	},
	"variable": func(m *machine) (driver.Ptr, string) {
		p, _, err := m.Global(must(m.LoadModule(moduleWith(".global .attribute(.managed) .u32 other; .global .u32 v[3];"), -1)), "v")
		m.ok(err)
		return p, "of a module variable of 12 bytes"
	},
}

// The test runs itself again for each case, since the access ends the process.
func TestTheHostCrashesOnDeviceMemory(t *testing.T) {
	const variable = "HOST_ACCESS_CASE"
	if access := hostAccesses[os.Getenv(variable)]; access != nil {
		p, want := access(newMachine(t, Options{}))
		fmt.Println(want)
		fmt.Println("read", word(p).Load())
		return
	}
	for name := range hostAccesses {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+name)
		output, err := child.CombinedOutput()
		want, rest, _ := strings.Cut(string(output), "\n")
		if report, _, _ := strings.Cut(rest, "\n"); err == nil || !strings.HasPrefix(report, "cuasync: the host touched device memory") || !strings.Contains(report, want) {
			t.Errorf("%s: the process ended with %v, and printed %.600s", name, err, output)
		}
	}
}

func TestTheHostReachesWhatItMay(t *testing.T) {
	m := newMachine(t, Options{})
	managed, _, err := m.Global(must(m.LoadModule(moduleWith(".global .attribute(.managed) .u32 v;"), -1)), "v")
	m.ok(err)
	unchecked := newMachine(t, Options{Checks: NoChecks}).zeros(driver.DeviceMemory, 1)
	for _, p := range []driver.Ptr{m.zeros(driver.PinnedMemory, 1), m.zeros(driver.ManagedMemory, 1), managed, unchecked} {
		if !hostmem.Survives(func() { word(p).Add(1) }) {
			t.Errorf("the host faults at %#x", p)
		}
	}
}

func TestGoStillRecoversFromANilPointer(t *testing.T) {
	newMachine(t, Options{}).zeros(driver.DeviceMemory, 1) // installs the handler
	if hostmem.Survives(func() { t.Log(word(0).Load()) }) {
		t.Error("there was no panic")
	}
}
