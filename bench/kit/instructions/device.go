package instructions

import (
	"cmp"
	"runtime"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
)

// All work goes to the default stream, and so runs in order.

// withBuffer copies data to the device, calls use, and copies it back.
func withBuffer(ctx driver.Context, data []byte, use func(driver.Ptr) error) error {
	defer runtime.KeepAlive(data)
	host, bytes := driver.Ptr(unsafe.Pointer(&data[0])), uint64(len(data))
	p, err := ctx.Alloc(driver.DeviceMemory, bytes)
	if err != nil {
		return err
	}
	if err = ctx.Copy(p, host, bytes, 0); err == nil {
		err = use(p)
	}
	if err == nil {
		err = cmp.Or(ctx.Copy(host, p, bytes, 0), ctx.SynchronizeStream(0))
	}
	return cmp.Or(err, ctx.Free(driver.DeviceMemory, p))
}

// launch queues one block of a kernel.
func launch(ctx driver.Context, m driver.Module, name string, threads uint32, packed []byte) error {
	f, err := ctx.Function(m, name)
	if err != nil {
		return err
	}
	return ctx.Launch(&driver.Launch{Function: f, Grid: driver.Dim{X: 1, Y: 1, Z: 1}, Block: driver.Dim{X: threads, Y: 1, Z: 1}, Packed: packed}, 0)
}
