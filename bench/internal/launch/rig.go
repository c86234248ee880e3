// Package launch plans the launch benchmarks, runs their workers in turn, and sets
// the results beside the targets. `cuasync bench` and the GPU kit share it.
package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/bench/internal/child"
)

// Driver says which libcuda.so.1 to use, as the folder under the root that holds it.
type Driver string

// The drivers.
const (
	SystemDriver   Driver = ""
	EmptyDriver    Driver = "libexec/cuasync"
	EmulatedDriver Driver = "lib/cuasync"
	// containerDriver is where some container hosts mount the system's, off the loader's path.
	containerDriver Driver = "/usr/local/nvidia/lib64"
)

// Device is what a driver says of its first device.
type Device struct {
	Name       string
	CUDA       int // as 12090 for 12.9
	Capability int // as 90 for sm_90
}

// IsGPU goes by the driver's own word, not by what was asked for: the library path
// may lead to one of ours.
func (d Device) IsGPU() bool { return !strings.Contains(d.Name, "cuasync") }

func (d Device) String() string {
	if !d.IsGPU() {
		return d.Name + " (not a GPU)"
	}
	return fmt.Sprintf("%s (sm_%d, CUDA %d.%d)", d.Name, d.Capability, d.CUDA/1000, d.CUDA%1000/10)
}

// Rig starts the programs of a folder laid out like build/ over one driver.
type Rig struct {
	Device Device
	root   string
	driver Driver
	// anchor keeps the driver open. Without that, a GPU that is not in persistence
	// mode is initialized anew for every process, which takes seconds.
	anchor *child.Process
}

// Root is the folder two levels above the running program, which is under libexec.
func Root() (string, error) {
	self, err := os.Executable()
	return filepath.Join(filepath.Dir(self), "../.."), err
}

// Open fails unless the driver starts and has a device.
func Open(ctx context.Context, root string, driver Driver) (*Rig, error) {
	r, err := open(ctx, root, driver)
	if _, absent := os.Stat(filepath.Join(string(containerDriver), "libcuda.so.1")); err != nil && driver == SystemDriver && absent == nil {
		return open(ctx, root, containerDriver)
	}
	return r, err
}

func open(ctx context.Context, root string, driver Driver) (*Rig, error) {
	r := &Rig{root: root, driver: driver}
	var err error
	if r.anchor, err = child.Start(r.Command(workers[viaC], "describe")); err != nil {
		return nil, err
	}
	line, err := r.anchor.Ask(ctx, "")
	if err == nil {
		_, err = fmt.Sscan(line, &r.Device.CUDA, &r.Device.Capability)
	}
	if err != nil {
		r.Close()
		// The last line is the driver's own reason, if it gave one.
		return nil, errors.New(err.Error()[strings.LastIndex(err.Error(), "\n")+1:])
	}
	r.Device.Name = strings.Join(strings.Fields(line)[2:], " ")
	return r, nil
}

// Close lets go of the driver.
func (r *Rig) Close() { r.anchor.Close() }

// Command prepares a program under the root. It never falls back to the emulator,
// and the caller's own settings of cuasync do not reach it.
func (r *Rig) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(r.root, program), args...)
	cmd.Dir = r.root
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool {
		// A launch that blocks would never return from a gate kernel.
		return strings.HasPrefix(setting, "CUASYNC_") || strings.HasPrefix(setting, "CUDA_LAUNCH_BLOCKING=")
	}), "CUASYNC_BACKEND=cuda", "BENCH_DRIVER=libcuda.so.1")
	if r.driver != SystemDriver {
		// Ours are relative, since the variable cannot hold a path with a colon in it.
		cmd.Env = append(cmd.Env, strings.TrimSuffix("LD_LIBRARY_PATH="+string(r.driver)+":"+os.Getenv("LD_LIBRARY_PATH"), ":"))
	}
	return cmd
}
