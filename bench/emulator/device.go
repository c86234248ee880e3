//go:build cgo

package main

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

//go:generate clang -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_75 --cuda-feature=+ptx70 -O2 -S kernels.cu -o kernels.ptx
//go:embed kernels.ptx
var kernels []byte

// device is an emulated one, with the kernels loaded.
type device struct {
	driver.Context
	module driver.Module
	stream driver.Stream
}

func openDevice(options emu.Options) (*device, error) {
	emulator, err := emu.Open(options)
	if err != nil {
		return nil, err
	}
	d := new(device)
	if d.Context, err = emulator.Open(0); err != nil {
		return nil, err
	}
	if d.module, err = d.LoadModule(kernels, -1); err != nil {
		return nil, err
	}
	d.stream, err = d.CreateStream()
	return d, err
}

// copy moves words between the host and the device.
func (d *device) copy(host []uint32, p driver.Ptr, toHost bool) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&host[0])
	to, from := p, driver.Ptr(unsafe.Pointer(&host[0]))
	if toHost {
		to, from = from, to
	}
	return errors.Join(d.Copy(to, from, 4*uint64(len(host)), d.stream), d.SynchronizeStream(d.stream))
}

func (d *device) upload(host []uint32) (driver.Ptr, error) {
	p, err := d.Alloc(driver.DeviceMemory, 4*uint64(len(host)))
	if err != nil {
		return 0, err
	}
	return p, d.copy(host, p, false)
}

// prepare returns a function that launches a workload and waits for it, after
// checking that the result is the one from C.
func (d *device) prepare(w *workload) (run func() error, err error) {
	want, got := make([]uint32, w.outputWords), make([]uint32, w.outputWords)
	function, functionErr := d.Function(d.module, w.name)
	input, inputErr := d.upload(w.input)
	output, outputErr := d.upload(got)
	args, argsErr := binary.Append(nil, binary.LittleEndian, struct {
		Input, Output uint64
		N             uint32
	}{uint64(input), uint64(output), w.n})
	if err := errors.Join(functionErr, inputErr, outputErr, argsErr); err != nil {
		return nil, err
	}
	launch := &driver.Launch{Function: function, Grid: w.grid, Block: w.block, Packed: args}
	run = func() error {
		if err := d.Launch(launch, d.stream); err != nil {
			return err
		}
		return d.SynchronizeStream(d.stream)
	}
	if err := errors.Join(run(), d.copy(got, output, true)); err != nil {
		return nil, err
	}
	if w.runInC(want); !slices.Equal(got, want) {
		return nil, fmt.Errorf("%s: the emulator's result differs from that of C", w.name)
	}
	return run, nil
}

// emptyLaunch returns a function that launches a kernel that does nothing, and waits.
func (d *device) emptyLaunch() (run func() error, err error) {
	function, err := d.Function(d.module, "empty")
	one := driver.Dim{X: 1, Y: 1, Z: 1}
	launch := &driver.Launch{Function: function, Grid: one, Block: one}
	return func() error { return errors.Join(d.Launch(launch, d.stream), d.SynchronizeStream(d.stream)) }, err
}
