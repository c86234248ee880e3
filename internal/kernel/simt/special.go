package simt

import (
	"regexp"
	"strings"
	"time"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// extentSpecials are the special registers with components that a warp's lanes share.
var extentSpecials = map[string]func(*warp) driver.Dim{
	"%ntid":           func(w *warp) driver.Dim { return w.worker.launch.Block },
	"%ctaid":          func(w *warp) driver.Dim { return w.block.id },
	"%nctaid":         func(w *warp) driver.Dim { return w.worker.launch.Grid },
	"%clusterid":      func(w *warp) driver.Dim { return w.block.cluster.id },
	"%nclusterid":     func(w *warp) driver.Dim { return w.worker.launch.clusters },
	"%cluster_ctaid":  func(w *warp) driver.Dim { return coordinates(uint64(w.block.rank), w.block.cluster.shape.cluster) },
	"%cluster_nctaid": func(w *warp) driver.Dim { return w.block.cluster.shape.cluster },
}

// uniformSpecials are the scalar ones that they share.
var uniformSpecials = map[string]func(*warp) uint64{
	"%warpid":              func(w *warp) uint64 { return uint64(w.index) },
	"%nwarpid":             func(*warp) uint64 { return ThreadsPerMultiprocessor / ir.WarpSize },
	"%smid":                multiprocessorOf,
	"%nsmid":               func(*warp) uint64 { return Multiprocessors },
	"%gridid":              func(w *warp) uint64 { return w.worker.launch.id },
	"%is_explicit_cluster": func(w *warp) uint64 { return min(volume(w.worker.launch.Cluster), 1) },
	"%cluster_ctarank":     func(w *warp) uint64 { return uint64(w.block.rank) },
	"%cluster_nctarank":    func(w *warp) uint64 { return uint64(len(w.block.cluster.blocks)) },
	"%dynamic_smem_size":   func(w *warp) uint64 { return uint64(w.worker.launch.SharedBytes) },
	"%total_smem_size":     totalShared,
	"%aggr_smem_size":      func(w *warp) uint64 { return totalShared(w) + space.SharedStart },
	"%envreg1":             func(w *warp) uint64 { return w.worker.launch.workspaceAddress() >> 32 },
	"%envreg2":             func(w *warp) uint64 { return w.worker.launch.workspaceAddress() },
	"%clock":               cycles,
	"%clock64":             cycles,
	"%clock_hi":            func(w *warp) uint64 { return cycles(w) >> 32 },
	"%globaltimer":         nanoseconds,
	"%globaltimer_lo":      nanoseconds,
	"%globaltimer_hi":      func(w *warp) uint64 { return nanoseconds(w) >> 32 },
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

// reservedSpecials locate the shared memory that NVIDIA's libraries keep for
// themselves. Cooperative groups synchronize large tiles through it.
var reservedSpecials = map[string]uint64{
	"%reserved_smem_offset_begin": space.ReservedStart,
	"%reserved_smem_offset_0":     space.ReservedStart,
	"%reserved_smem_offset_1":     2 * space.ReservedStart,
	"%reserved_smem_offset_end":   space.SharedStart,
	"%reserved_smem_offset_cap":   space.SharedStart,
}

// zeroSpecials matches the counters and the rest of the driver's registers, which read as zero.
var zeroSpecials = regexp.MustCompile(`^%(pm[0-7](_64)?|envreg([12]?\d|3[01])|current_graph_exec)$`)

func multiprocessorOf(w *warp) uint64 {
	id, grid := w.block.id, w.worker.launch.Grid
	return (uint64(id.X) + uint64(grid.X)*(uint64(id.Y)+uint64(grid.Y)*uint64(id.Z))) % Multiprocessors
}

// totalShared counts in the allocation unit of sm_80 and later.
func totalShared(w *warp) uint64 {
	return space.AlignUp(w.worker.kernel.shared.StaticBytes()+uint64(w.worker.launch.SharedBytes), 128)
}

// cycles is a clock of 1 GHz.
func cycles(*warp) uint64 { return uint64(time.Since(epoch)) }

func nanoseconds(w *warp) uint64 { return uint64(epoch.UnixNano()) + cycles(w) }

func init() { define(decodeMove, "mov") }

// decodeMove reads a special register straight into its destination.
func decodeMove(d *decoder) {
	if len(d.In.Operands) == 2 && d.Operand(1).Kind == ptx.SpecialOperand && d.Operand(0).Kind != ptx.VectorOperand {
		d.readSpecial(d.Operand(1), d.result(d.TakeType()))
	} else {
		d.Translate()
	}
}

// readSpecial emits a step that copies a special register.
func (d *decoder) readSpecial(op *ptx.Operand, to ir.Slot) {
	if to.Bytes > ir.WideRowBytes || op.Not || op.Minus {
		d.Refuse("%s cannot be read this way", op.Name)
	}
	name, component, _ := strings.Cut(op.Name, ".")
	if err := d.target.Allows(name, nil); err != nil {
		d.Refuse("%s %v", name, err)
	}
	axis := map[string]int{"x": 1, "y": 2, "z": 3, "w": 4, "r": 1, "g": 2, "b": 3, "a": 4}[component] - 1
	uniform, extent, byLane := uniformSpecials[op.Name], extentSpecials[name], laneSpecials[op.Name]
	switch {
	case uniform != nil:
	case reservedSpecials[op.Name] != 0:
		d.fn.usesReserved = true
		d.Move(to, d.intern(constant{Slot: ir.Slot{Bytes: to.Bytes}, value: reservedSpecials[op.Name]}))
		return
	case zeroSpecials.MatchString(op.Name), axis == 3 && (extent != nil || name == "%tid"):
		d.Move(to, d.intern(constant{Slot: ir.Slot{Bytes: to.Bytes}}))
		return
	case name == "%tid" && axis >= 0:
		d.emitByLane(to, func(w *warp, lane int) uint32 { return w.tid[axis][lane] })
		d.describeSpecial(name, axis, to)
		return
	case byLane != nil:
		d.emitByLane(to, func(_ *warp, lane int) uint32 { return byLane(lane) })
		d.describeSpecial(name, 0, to)
		return
	case extent != nil && axis >= 0:
		uniform = func(w *warp) uint64 {
			e := extent(w)
			return uint64([...]uint32{e.X, e.Y, e.Z}[axis])
		}
	default:
		d.Refuse("%s is neither a declared register nor a supported special one", op.Name)
	}
	d.emit(func(w *warp, m ir.Mask) { w.Fill(to, m, uniform(w)) })
	d.describeSpecial(name, axis, to)
}

var typedSpecials = map[string]ir.SpecialKind{
	"%tid": ir.ThreadID, "%ntid": ir.BlockSize, "%ctaid": ir.BlockID, "%nctaid": ir.GridSize, "%warpid": ir.WarpID, "%laneid": ir.LaneID,
}

func (d *decoder) describeSpecial(name string, axis int, to ir.Slot) {
	if kind, ok := typedSpecials[name]; ok && to.Bytes == ir.NarrowRowBytes {
		d.describe(ir.Special, ptx.U32, to.Reg, &ir.Extra{Value: uint64(kind) + uint64(max(axis, 0))})
		d.accelerateSpecial(name, axis, to)
	}
}

func (d *decoder) emitByLane(to ir.Slot, value func(w *warp, lane int) uint32) {
	d.emit(func(w *warp, m ir.Mask) {
		for lane := range m.Lanes() {
			w.Set(to, lane, uint64(value(w, lane)))
		}
	})
}
