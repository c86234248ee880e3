package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/cuasync/cuasync/internal/command/toolchain"
	"github.com/cuasync/cuasync/internal/device/backend"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/nvidia"
	"github.com/cuasync/cuasync/internal/kernel/engine"
)

// checkup prints findings, and remembers those that would stop cuasync run.
type checkup struct{ broken []string }

func (c *checkup) report(subject, format string, args ...any) {
	fmt.Printf("%-11s %s\n", subject, fmt.Sprintf(format, args...))
}

// needed reports something that every run needs.
func (c *checkup) needed(subject, found string, err error) {
	if err != nil {
		c.broken, found = append(c.broken, subject), "PROBLEM: "+err.Error()
	}
	c.report(subject, "%s", found)
}

func defineDoctor(*pflag.FlagSet) action {
	return func(ctx context.Context, _ []string) error {
		var c checkup
		c.report("cuasync", "%s", version)
		c.checkDriver()
		c.checkBackend()
		c.checkEngine()
		c.checkTools(ctx)
		if len(c.broken) > 0 {
			return errors.New("programs cannot run until this is fixed: " + strings.Join(c.broken, ", "))
		}
		return nil
	}
}

func (c *checkup) checkDriver() {
	d, err := nvidia.Open()
	if err != nil {
		c.report("driver", "%v; a GPU needs NVIDIA's driver, and the emulator does not", err)
		return
	}
	c.report("driver", "libcuda.so.1 for CUDA %d.%d", d.Version()/1000, d.Version()%1000/10)
}

func (c *checkup) checkBackend() {
	chosen, err := backend.Choose("", nil)
	if err != nil {
		c.needed("back end", "", err)
		return
	}
	c.report("back end", "%s", chosen.Driver.Name())
	for ordinal := range chosen.Driver.DeviceCount() {
		found, err := describeDevice(chosen.Driver, ordinal)
		c.needed(fmt.Sprint("device ", ordinal), found, err)
	}
}

// checkEngine says what runs the emulator's kernels.
func (c *checkup) checkEngine() {
	choice, err := engine.Chosen()
	switch compiler, missing := engine.FindCompiler(); {
	case err != nil || choice == engine.Compiler && missing != nil:
		c.needed("kernels", "", cmp.Or(err, missing))
	case choice == engine.Interpreter:
		c.report("kernels", "the emulator interprets them, as CUASYNC_ENGINE says")
	case missing != nil:
		c.report("kernels", "the emulator interprets them, which is slower: %v", missing)
	default:
		c.report("kernels", "the emulator compiles them with %s", compiler.Path)
	}
}

func describeDevice(d driver.Driver, ordinal int) (string, error) {
	opened, err := d.Open(ordinal)
	if err != nil {
		return "", err
	}
	info := opened.Info()
	return fmt.Sprintf("%s, sm_%d%d, %d multiprocessors, %d MiB",
		info.Name, info.Major, info.Minor, info.Multiprocessors, info.MemoryBytes>>20), opened.Close()
}

func (c *checkup) checkTools(ctx context.Context) {
	runtime, err := toolchain.FindRuntime()
	c.needed("runtime", runtime, err)

	found := ""
	mlir, err := toolchain.FindMLIR(ctx)
	if err == nil {
		defer mlir.Close()
		found, err = mlir.Version+" in "+mlir.Prefix, mlir.Require("mlir-translate", "opt", "llc")
	}
	c.needed("MLIR", found, err)

	compiler, err := toolchain.FindCompiler()
	c.needed("C compiler", strings.Join(compiler, " "), err)

	if found, err = toolchain.FindToolkit(); err != nil {
		found = fmt.Sprintf("%v (needed only for math such as exp in kernels)", err)
	}
	c.report("libdevice", "%s", found)
}
