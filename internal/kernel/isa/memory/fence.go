package memory

import (
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

func init() {
	Families.Define(decodeFence, "fence", "membar")
	Families.Define(decodeHint, "prefetch", "prefetchu", "applypriority", "discard", "griddepcontrol", "pmevent")
	Families.Define(decodeCreatePolicy, "createpolicy")
}

func decodeFence(d *decode.Decoder) {
	d.Arity(0, 2)
	if d.Take("proxy") || d.Take("mbarrier_init") {
		// There is only one path to memory, so proxies need no ordering.
		d.Choice("alias", "async", "async::generic", "tensormap::generic")
		d.TakeSpace()
		d.Choice(decode.Scopes...)
	} else {
		d.Require("cta", "cluster", "gpu", "gl", "sys")
		d.EmitStep(func(w *simt.Warp, _ ir.Mask) { w.Checker.KernelFence() })
	}
	d.Choice("sc", "acq_rel", "acquire", "release")
	d.Choice("sync_restrict::shared::cluster", "sync_restrict::shared::cta")
}

// decodeHint accepts instructions that only affect caches, counters and overlap
// between launches.
func decodeHint(d *decode.Decoder) {
	d.Arity(0, 2)
	d.TakeSpace()
	d.Choice(l2Evictions...)
	d.Choice("L1", "L2", "tensormap", "wait", "launch_dependents", "mask")
}

func decodeCreatePolicy(d *decode.Decoder) {
	d.Require("range", "fractional", "cvt")
	d.TakeSpace()
	d.Take("L2")
	d.Choice(l2Evictions...)
	d.Choice(l2Evictions...)
	t := d.TakeType(ptx.B64)
	d.Move(d.Result(t), d.Constant(0, t))
}

func init() {
	Families.Define(func(d *decode.Decoder) { d.Refuse("textures and surfaces are not supported") },
		"tex", "tld4", "txq", "suld", "sust", "sured", "suq", "istypep")
}
