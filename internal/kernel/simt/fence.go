package simt

import (
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(decodeFence, "fence", "membar")
	define(decodeHint, "prefetch", "prefetchu", "applypriority", "discard", "griddepcontrol", "pmevent")
	define(decodeCreatePolicy, "createpolicy")
}

// fence orders the worker's memory accesses as other cores see them. On arm64 it
// takes a release followed by an acquire.
func (wk *worker) fence() {
	wk.stopCounting()
	atomic.AddUint32(&wk.fences, 1)
	atomic.LoadUint32(&wk.fences)
}

func decodeFence(d *decoder) {
	d.arity(0, 2)
	if d.take("proxy") || d.take("mbarrier_init") {
		// There is only one path to memory, so proxies need no ordering.
		d.choice("alias", "async", "async::generic", "tensormap::generic")
		d.takeSpace()
		d.choice(scopes...)
	} else {
		d.require("cta", "cluster", "gpu", "gl", "sys")
		d.emit(func(w *warp, _ mask) {
			w.worker.touched.fenced = true
			w.worker.fence()
		})
	}
	d.choice("sc", "acq_rel", "acquire", "release")
	d.choice("sync_restrict::shared::cluster", "sync_restrict::shared::cta")
}

// decodeHint accepts instructions that only affect caches, counters and overlap
// between launches.
func decodeHint(d *decoder) {
	d.arity(0, 2)
	d.takeSpace()
	d.choice(l2Evictions...)
	d.choice("L1", "L2", "tensormap", "wait", "launch_dependents", "mask")
}

func decodeCreatePolicy(d *decoder) {
	d.require("range", "fractional", "cvt")
	d.takeSpace()
	d.take("L2")
	d.choice(l2Evictions...)
	d.choice(l2Evictions...)
	t := d.takeType(ptx.B64)
	d.emitMove(slot{d.dst(0, t), wideRowBytes}, d.constant(0, t))
}
