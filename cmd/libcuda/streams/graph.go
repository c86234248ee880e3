package streams

import "C"

import (
	"errors"
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

//export goStreamBeginCapture_v2
func goStreamBeginCapture_v2(stream uintptr, mode uint32) result {
	return core.OnStream(stream, func(c *core.Context, s driver.Stream) error {
		if emu.CaptureMode(mode) > emu.RelaxedCapture {
			return driver.ErrInvalidValue
		}
		return c.BeginCaptureIn(s, emu.CaptureMode(mode), core.ThisThread().ID())
	})
}

//export goStreamEndCapture
func goStreamEndCapture(stream uintptr, graph *uintptr) result {
	return core.OnStream(stream, func(c *core.Context, s driver.Stream) error {
		return core.Create(graph, func() (driver.Graph, error) { return c.EndCapture(s) })
	})
}

//export goStreamIsCapturing
func goStreamIsCapturing(stream uintptr, status *int32) result {
	return goStreamGetCaptureInfo_v3(stream, status, nil, nil, nil, nil, nil)
}

//export goStreamGetCaptureInfo
func goStreamGetCaptureInfo(stream uintptr, status *int32, id *uint64) result {
	return goStreamGetCaptureInfo_v3(stream, status, id, nil, nil, nil, nil)
}

//export goStreamGetCaptureInfo_v2
func goStreamGetCaptureInfo_v2(stream uintptr, status *int32, id *uint64, graph, nodes *uintptr, count *uint64) result {
	return goStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, nil, count)
}

// A graph has no handle until its capture ends, and its nodes have none at all, so
// those results are empty. Only calls that edit graphs could use them.
//
//export goStreamGetCaptureInfo_v3
func goStreamGetCaptureInfo_v3(stream uintptr, status *int32, id *uint64, graph, nodes, edges *uintptr, count *uint64) result {
	return core.DescribeStream(stream, func(_ *core.Context, state emu.StreamState) error {
		const invalidated = 2 // 0 and 1 say whether it is capturing
		core.StoreIfWanted(id, state.CaptureID)
		core.StoreIfWanted(graph, 0)
		core.StoreIfWanted(nodes, 0)
		core.StoreIfWanted(edges, 0)
		core.StoreIfWanted(count, 0)
		if state.Invalidated {
			return core.Store(status, invalidated)
		}
		return core.Store(status, core.Truth(state.Capturing))
	})
}

//export goGraphDestroy
func goGraphDestroy(graph uintptr) result {
	return core.InOwner(graph, func(c *core.Context) error { return c.DestroyGraph(driver.Graph(graph)) })
}

//export goGraphInstantiateWithFlags
func goGraphInstantiateWithFlags(exec *uintptr, graph uintptr, flags uint64) result {
	return core.InCurrent(func(c *core.Context) error {
		const deviceLaunch = 4
		if flags&deviceLaunch != 0 {
			return driver.ErrNotSupported.Errorf("the emulator cannot launch graphs from the device")
		}
		return core.Create(exec, func() (driver.GraphExec, error) { return c.Instantiate(driver.Graph(graph)) })
	})
}

//export goGraphInstantiate_v2
func goGraphInstantiate_v2(exec *uintptr, graph uintptr, errorNode, log unsafe.Pointer, logSize uint64) result {
	return goGraphInstantiateWithFlags(exec, graph, 0)
}

// instantiateParams is a CUDA_GRAPH_INSTANTIATE_PARAMS.
type instantiateParams struct {
	flags                   uint64
	uploadStream, errorNode uintptr
	outcome                 int32
}

//export goGraphInstantiateWithParams
func goGraphInstantiateWithParams(exec *uintptr, graph uintptr, parameters unsafe.Pointer) result {
	params := (*instantiateParams)(parameters)
	if params == nil {
		return result(driver.ErrInvalidValue)
	}
	r := goGraphInstantiateWithFlags(exec, graph, params.flags)
	params.errorNode, params.outcome = 0, core.Truth(r != result(driver.Success))
	return r
}

// There is no device to upload to.
//
//export goGraphUpload
func goGraphUpload(exec, stream uintptr) result {
	return core.DescribeStream(stream, func(*core.Context, emu.StreamState) error {
		_, err := core.Owner(exec)
		return err
	})
}

// updateInfo is a CUgraphExecUpdateResultInfo. Nodes have no handles to report.
type updateInfo struct {
	outcome        int32
	node, fromNode uintptr
}

//export goGraphExecUpdate_v2
func goGraphExecUpdate_v2(exec, graph uintptr, info unsafe.Pointer) result {
	return core.InOwner(exec, func(c *core.Context) error {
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
	return core.InCurrentOn(stream, func(c *core.Context, s driver.Stream) error { return c.LaunchGraph(driver.GraphExec(exec), s) })
}

//export goGraphExecDestroy
func goGraphExecDestroy(exec uintptr) result {
	return core.InOwner(exec, func(c *core.Context) error { return c.DestroyGraphExec(driver.GraphExec(exec)) })
}
