package simt

import (
	"time"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/space"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

// extentSpecials are the special registers with components that a warp's lanes share.
var extentSpecials = map[string]func(*Warp) driver.Dim{
	"%ntid":           func(w *Warp) driver.Dim { return w.worker.launch.Block },
	"%ctaid":          func(w *Warp) driver.Dim { return w.block.id },
	"%nctaid":         func(w *Warp) driver.Dim { return w.worker.launch.Grid },
	"%clusterid":      func(w *Warp) driver.Dim { return w.block.cluster.id },
	"%nclusterid":     func(w *Warp) driver.Dim { return w.worker.launch.clusters },
	"%cluster_ctaid":  func(w *Warp) driver.Dim { return coordinates(uint64(w.block.rank), w.block.cluster.shape.cluster) },
	"%cluster_nctaid": func(w *Warp) driver.Dim { return w.block.cluster.shape.cluster },
}

// uniformSpecials are the scalar ones that they share.
var uniformSpecials = map[string]func(*Warp) uint64{
	"%warpid":              func(w *Warp) uint64 { return uint64(w.index) },
	"%nwarpid":             func(*Warp) uint64 { return ThreadsPerMultiprocessor / ir.WarpSize },
	"%smid":                multiprocessorOf,
	"%nsmid":               func(*Warp) uint64 { return Multiprocessors },
	"%gridid":              func(w *Warp) uint64 { return w.worker.launch.id },
	"%is_explicit_cluster": func(w *Warp) uint64 { return min(w.worker.launch.Cluster.Volume(), 1) },
	"%cluster_ctarank":     func(w *Warp) uint64 { return uint64(w.block.rank) },
	"%cluster_nctarank":    func(w *Warp) uint64 { return uint64(len(w.block.cluster.blocks)) },
	"%dynamic_smem_size":   func(w *Warp) uint64 { return uint64(w.worker.launch.SharedBytes) },
	"%total_smem_size":     totalShared,
	"%aggr_smem_size":      func(w *Warp) uint64 { return totalShared(w) + space.SharedStart },
	"%envreg1":             func(w *Warp) uint64 { return w.worker.launch.workspaceAddress() >> 32 },
	"%envreg2":             func(w *Warp) uint64 { return w.worker.launch.workspaceAddress() },
	"%clock":               cycles,
	"%clock64":             cycles,
	"%clock_hi":            func(w *Warp) uint64 { return cycles(w) >> 32 },
	"%globaltimer":         nanoseconds,
	"%globaltimer_lo":      nanoseconds,
	"%globaltimer_hi":      func(w *Warp) uint64 { return nanoseconds(w) >> 32 },
}

// laneSpecials depend only on the lane.
var laneSpecials = map[string]func(lane int) uint32{
	"%laneid":      func(lane int) uint32 { return uint32(lane) },
	"%lanemask_eq": func(lane int) uint32 { return 1 << lane },
	"%lanemask_le": func(lane int) uint32 { return 2<<lane - 1 },
	"%lanemask_lt": func(lane int) uint32 { return 1<<lane - 1 },
	"%lanemask_ge": func(lane int) uint32 { return ^(1<<lane - 1) },
	"%lanemask_gt": func(lane int) uint32 { return ^(2<<lane - 1) },
}

func multiprocessorOf(w *Warp) uint64 {
	id, grid := w.block.id, w.worker.launch.Grid
	return (uint64(id.X) + uint64(grid.X)*(uint64(id.Y)+uint64(grid.Y)*uint64(id.Z))) % Multiprocessors
}

// totalShared counts in the allocation unit of sm_80 and later.
func totalShared(w *Warp) uint64 {
	return space.AlignUp(w.worker.kernel.shared.StaticBytes()+uint64(w.worker.launch.SharedBytes), 128)
}

// cycles is a clock of 1 GHz.
func cycles(*Warp) uint64 { return uint64(time.Since(epoch)) }

func nanoseconds(w *Warp) uint64 { return uint64(epoch.UnixNano()) + cycles(w) }

// HasAxes reports whether a special register has the components x, y and z.
func HasAxes(name string) bool { return name == "%tid" || extentSpecials[name] != nil }

// SpecialReader returns the function of a step that copies a special register, or nil if there is no
// such register. The axis counts from 0, and is -1 if no component is named.
func SpecialReader(name string, axis int, to ir.Slot) Exec {
	uniform, extent, byLane := uniformSpecials[name], extentSpecials[name], laneSpecials[name]
	switch {
	case axis > 2 || HasAxes(name) != (axis >= 0):
		return nil
	case name == "%tid":
		return readByLane(to, func(w *Warp, lane int) uint32 { return w.tid[axis][lane] })
	case byLane != nil:
		return readByLane(to, func(_ *Warp, lane int) uint32 { return byLane(lane) })
	case extent != nil:
		uniform = func(w *Warp) uint64 {
			e := extent(w)
			return uint64([...]uint32{e.X, e.Y, e.Z}[axis])
		}
	case uniform == nil:
		return nil
	}
	return func(w *Warp, m ir.Mask) { w.Fill(to, m, uniform(w)) }
}

func readByLane(to ir.Slot, value func(w *Warp, lane int) uint32) Exec {
	return func(w *Warp, m ir.Mask) {
		for lane := range m.Lanes() {
			w.Set(to, lane, uint64(value(w, lane)))
		}
	}
}

// SpecialShortcut returns vector code that does the same for a 32-bit register, or the zero value.
func SpecialShortcut(name string, axis int, to ir.Reg) vector.Shortcut {
	var b Block
	switch component := 4 * uint64(axis); name {
	case "%tid":
		return vector.InUse.Call("threadID", uint64(unsafe.Offsetof(Warp{}.tid))+component*ir.WarpSize, to)
	case "%ctaid":
		return vector.InUse.Call("blockField", uint64(unsafe.Offsetof(b.id))+component, to)
	case "%ntid":
		return vector.InUse.Call("blockField", uint64(unsafe.Offsetof(b.size))+component, to)
	case "%nctaid":
		return vector.InUse.Call("blockField", uint64(unsafe.Offsetof(b.grid))+component, to)
	}
	return vector.Shortcut{}
}
