//go:build gorgonia

// Command gorgonia is the launch benchmarks' worker for gorgonia.org/cu. It uses
// that package's quickest way: Function.Launch from a locked thread whose context
// is set once, with an argument list that is made once.
package main

import (
	"runtime"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/cuasync/cuasync/bench/internal/worker"
)

func main() {
	runtime.LockOSThread()
	context := worker.Must(worker.Must(cu.GetDevice(0)).RetainPrimaryCtx())
	worker.Check(cu.SetCurrentContext(context))
	module := worker.Must(cu.LoadData(string(worker.Kernels)))
	buffer := worker.Must(cu.MemAlloc(256))

	worker.Serve(func(r worker.Request) worker.Job {
		runtime.LockOSThread()
		worker.Check(cu.SetCurrentContext(context))
		kernel := worker.Must(module.Function(r.Kernel()))
		kernels := [2]cu.Function{kernel, kernel}
		if r.Scenario == "alternate" {
			kernels[1] = worker.Must(module.Function("other4"))
		}
		stream := worker.Must(cu.MakeStream(cu.NonBlocking))
		var word uint64 // Launch reads 8 bytes of every argument
		pointer, scalar := unsafe.Pointer(&buffer), unsafe.Pointer(&word)
		args := slices.Repeat([]unsafe.Pointer{pointer, pointer, scalar, scalar}, r.Size/4)
		return worker.Job{
			Repeat: func(count int) {
				for i := range count {
					worker.Check(kernels[i&1].Launch(1, 1, 1, 1, 1, 1, 0, stream, args))
				}
			},
			Drain: func() { worker.Check(stream.Synchronize()) },
			Close: func() { worker.Check(stream.Destroy()) },
		}
	})
}
