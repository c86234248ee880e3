package gpu

// #include "gpu.h"
import "C"

import (
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
)

// graph is the state behind a graph handle.
type graph struct {
	*device.Graph
	after []async.Awaitable // work outside the capture that the captured work waited for
}

var (
	// graphs has the *graph of each gpuHandle of one.
	graphs    sync.Map
	lastGraph atomic.Uint64
)

func addGraph(g *graph) gpuHandle {
	h := nextHandle(C.GPU_GRAPH, &lastGraph)
	graphs.Store(h, g)
	return h
}

//export goLaunchGraph
func goLaunchGraph(h, stream C.gpu_handle) C.uint64_t {
	defer process.Guard()
	value, _ := graphs.Load(gpuHandle(h))
	g, ok := value.(*graph)
	if !ok {
		process.Fail(driver.ErrInvalidHandle.Errorf("launching %#x: it is not a graph from cuasyncEndCapture, or has been destroyed", uint64(h)))
		return noWait
	}
	if refuseCapture(stream, "launch a graph") {
		return noWait
	}
	return tryOnStream(stream, func(s *device.Stream) (async.Awaitable, error) {
		if len(g.after) > 0 {
			if err := s.After(g.after...); err != nil {
				return nil, err
			}
		}
		return s.TryLaunchGraph(g.Graph)
	})
}

//export goDestroyGraph
func goDestroyGraph(h C.gpu_handle) {
	defer process.Guard()
	if g, ok := graphs.LoadAndDelete(gpuHandle(h)); ok {
		succeeded(g.(*graph).Close())
	}
}
