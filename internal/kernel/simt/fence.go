package simt

import (
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(decodeFence, "fence", "membar")
	define(decodeHint, "prefetch", "prefetchu", "applypriority", "discard", "griddepcontrol", "pmevent")
	define(decodeCreatePolicy, "createpolicy")
}

func decodeFence(d *decoder) {
	d.Arity(0, 2)
	if d.Take("proxy") || d.Take("mbarrier_init") {
		// There is only one path to memory, so proxies need no ordering.
		d.Choice("alias", "async", "async::generic", "tensormap::generic")
		d.takeSpace()
		d.Choice(scopes...)
	} else {
		d.Require("cta", "cluster", "gpu", "gl", "sys")
		d.emit(func(w *warp, _ ir.Mask) { w.Checker.KernelFence() })
	}
	d.Choice("sc", "acq_rel", "acquire", "release")
	d.Choice("sync_restrict::shared::cluster", "sync_restrict::shared::cta")
}

// decodeHint accepts instructions that only affect caches, counters and overlap
// between launches.
func decodeHint(d *decoder) {
	d.Arity(0, 2)
	d.takeSpace()
	d.Choice(l2Evictions...)
	d.Choice("L1", "L2", "tensormap", "wait", "launch_dependents", "mask")
}

func decodeCreatePolicy(d *decoder) {
	d.Require("range", "fractional", "cvt")
	d.takeSpace()
	d.Take("L2")
	d.Choice(l2Evictions...)
	d.Choice(l2Evictions...)
	t := d.TakeType(ptx.B64)
	d.Move(d.result(t), d.Constant(0, t))
}
