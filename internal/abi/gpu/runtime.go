package gpu

// #include <stdio.h>
// #include "gpu.h"
import "C"

import (
	"io"
	"sync"
	"unsafe"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/abi/task"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/device/backend"
	"github.com/cuasync/cuasync/internal/driver"
)

// gpus opens the back end on first use, which may be before main. It is never
// closed, since global destructors use it after main.
var gpus = sync.OnceValue(func() *device.Runtime {
	rt, err := backend.Shared(cStdout{})
	if err != nil {
		process.Fatal(err)
	}
	task.OnDrain(func() { drainDevices(rt) })
	process.OnReport(func(w io.Writer, leaks bool) {
		for _, d := range rt.Devices() {
			d.ReportBusy(w)
			if leaks {
				d.ReportLeaks(w)
			}
		}
		if leaks {
			reportModules(w)
		}
	})
	return rt
})

// cStdout puts device printf in order with the program's own output.
type cStdout struct{}

func (cStdout) Write(text []byte) (int, error) {
	n := int(C.fwrite(unsafe.Pointer(unsafe.SliceData(text)), 1, C.size_t(len(text)), C.stdout))
	if C.fflush(C.stdout) != 0 || n < len(text) {
		return n, io.ErrShortWrite
	}
	return n, nil
}

//export goOpenDevice
func goOpenDevice(ordinal C.int32_t) C.bool {
	defer process.Guard()
	if ordinal >= C.GPU_MAX_DEVICES {
		process.Fail(driver.ErrInvalidDevice.Errorf("there is no device %d", ordinal))
		return false
	}
	_, err := gpus().Device(int(ordinal))
	return C.bool(succeeded(err))
}

// drainDevices finishes the work that the program never waited for.
func drainDevices(rt *device.Runtime) {
	rt.Drain()
	for _, d := range rt.Devices() {
		err := d.Failure()
		if err == nil || driver.CodeOf(err) == driver.ErrDeinitialized {
			continue
		}
		if process.Keep(err); firstTelling(err) {
			process.Fail(err)
		}
	}
}
