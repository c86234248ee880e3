//go:build linux

package nvidia

// #include "calls.h"
import "C"

import "github.com/cuasync/cuasync/internal/driver"

func (c *context) BeginCapture(s driver.Stream) error {
	return check("cuStreamBeginCapture", C.nv_capture_begin(c.bind, C.uintptr_t(s)))
}

func (c *context) EndCapture(s driver.Stream) (driver.Graph, error) {
	return value[driver.Graph]("cuStreamEndCapture", C.nv_capture_end(c.bind, C.uintptr_t(s)))
}

func (c *context) DestroyGraph(g driver.Graph) error {
	return released("cuGraphDestroy", C.nv_graph_destroy(c.bind, C.uintptr_t(g)))
}

func (c *context) Instantiate(g driver.Graph) (driver.GraphExec, error) {
	return value[driver.GraphExec]("cuGraphInstantiate", C.nv_graph_instantiate(c.bind, C.uintptr_t(g)))
}

var updateRefusals = map[C.uint64_t]string{
	C.NV_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED:            "the number or order of operations changed",
	C.NV_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED:           "an operation changed its kind",
	C.NV_GRAPH_EXEC_UPDATE_ERROR_FUNCTION_CHANGED:            "a launch changed its kernel",
	C.NV_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED:          "an operation's parameters changed too much",
	C.NV_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED:               "an operation cannot be updated",
	C.NV_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE: "a launch changed to a kernel that cannot replace the old one",
	C.NV_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED:          "a launch changed its attributes",
}

func (c *context) UpdateGraph(exec driver.GraphExec, g driver.Graph) error {
	r := C.nv_graph_update(c.bind, C.uintptr_t(exec), C.uintptr_t(g))
	if reason, ok := updateRefusals[r.value]; ok && r.result != C.NV_SUCCESS {
		return driver.Code(r.result).Errorf("%s", reason)
	}
	return checkSince(12000, "cuGraphExecUpdate", r.result)
}

func (c *context) LaunchGraph(exec driver.GraphExec, s driver.Stream) error {
	return check("cuGraphLaunch", C.nv_graph_launch(c.bind, C.uintptr_t(exec), C.uintptr_t(s)))
}

func (c *context) DestroyGraphExec(exec driver.GraphExec) error {
	return released("cuGraphExecDestroy", C.nv_graph_exec_destroy(c.bind, C.uintptr_t(exec)))
}
