package main

import "C"

import (
	"errors"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

//export goStreamBeginCapture_v2
func goStreamBeginCapture_v2(stream uintptr, mode uint32) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		if emu.CaptureMode(mode) > emu.RelaxedCapture {
			return driver.ErrInvalidValue
		}
		return c.BeginCaptureIn(s, emu.CaptureMode(mode), thisThread().id())
	})
}

//export goStreamEndCapture
func goStreamEndCapture(stream uintptr, graph *uintptr) result {
	return onStream(stream, func(c *context, s driver.Stream) error {
		return create(graph, func() (driver.Graph, error) { return c.EndCapture(s) })
	})
}

//export goStreamIsCapturing
func goStreamIsCapturing(stream uintptr, status *int32) result {
	return describeStream(stream, func(_ *context, state emu.StreamState) error {
		const invalidated = 2 // 0 and 1 say whether it is capturing
		if state.Invalidated {
			return store(status, invalidated)
		}
		return store(status, truth(state.Capturing))
	})
}

//export goGraphDestroy
func goGraphDestroy(graph uintptr) result {
	return inOwner(graph, func(c *context) error { return c.DestroyGraph(driver.Graph(graph)) })
}

//export goGraphInstantiateWithFlags
func goGraphInstantiateWithFlags(exec *uintptr, graph uintptr, flags uint64) result {
	return inCurrent(func(c *context) error {
		const deviceLaunch = 4
		if flags&deviceLaunch != 0 {
			return driver.ErrNotSupported.Errorf("the emulator cannot launch graphs from the device")
		}
		return create(exec, func() (driver.GraphExec, error) { return c.Instantiate(driver.Graph(graph)) })
	})
}

//export goGraphInstantiate_v2
func goGraphInstantiate_v2(exec *uintptr, graph uintptr, errorNode, log unsafe.Pointer, logSize uint64) result {
	return goGraphInstantiateWithFlags(exec, graph, 0)
}

// updateInfo is a CUgraphExecUpdateResultInfo. Nodes have no handles to report.
type updateInfo struct {
	outcome        int32
	node, fromNode uintptr
}

//export goGraphExecUpdate_v2
func goGraphExecUpdate_v2(exec, graph uintptr, info unsafe.Pointer) result {
	return inOwner(exec, func(c *context) error {
		const failed = 1 // CU_GRAPH_EXEC_UPDATE_ERROR
		if info == nil {
			return driver.ErrInvalidValue
		}
		err := c.UpdateGraph(driver.GraphExec(exec), driver.Graph(graph))
		var outcome int32
		if change, ok := errors.AsType[emu.GraphChange](err); ok {
			outcome = int32(change)
		} else if err != nil {
			outcome = failed
		}
		*(*updateInfo)(info) = updateInfo{outcome: outcome}
		return err
	})
}

//export goGraphLaunch
func goGraphLaunch(exec, stream uintptr) result {
	return inCurrentOn(stream, func(c *context, s driver.Stream) error { return c.LaunchGraph(driver.GraphExec(exec), s) })
}

//export goGraphExecDestroy
func goGraphExecDestroy(exec uintptr) result {
	return inOwner(exec, func(c *context) error { return c.DestroyGraphExec(driver.GraphExec(exec)) })
}
