package simt

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/vector"
)

// This compiles only if package vector is right about the structures that its handlers work on:
// each index must be zero.
func _() {
	var (
		same [1]struct{}
		w    Warp
		b    Block
		wk   worker
		vw   vector.Warp
		vwk  vector.Worker
	)
	_ = same[unsafe.Offsetof(w.worker)^unsafe.Offsetof(vw.Worker)|(unsafe.Sizeof(w.worker)^unsafe.Sizeof(vw.Worker))]
	_ = same[unsafe.Offsetof(w.block)^unsafe.Offsetof(vw.Block)|(unsafe.Sizeof(w.block)^unsafe.Sizeof(vw.Block))]
	_ = same[unsafe.Offsetof(w.active)^unsafe.Offsetof(vw.Active)|(unsafe.Sizeof(w.active)^unsafe.Sizeof(vw.Active))]
	_ = same[unsafe.Offsetof(w.live)^unsafe.Offsetof(vw.Live)|(unsafe.Sizeof(w.live)^unsafe.Sizeof(vw.Live))]
	_ = same[unsafe.Offsetof(w.fuel)^unsafe.Offsetof(vw.Fuel)|(unsafe.Sizeof(w.fuel)^unsafe.Sizeof(vw.Fuel))]
	_ = same[unsafe.Offsetof(w.pc)^unsafe.Offsetof(vw.PC)|(unsafe.Sizeof(w.pc)^unsafe.Sizeof(vw.PC))]
	_ = same[unsafe.Offsetof(wk.scratch)^unsafe.Offsetof(vwk.Scratch)|(unsafe.Sizeof(wk.scratch)^unsafe.Sizeof(vwk.Scratch))]
	_ = same[unsafe.Offsetof(w.Warp)|unsafe.Offsetof(b.Block)]
	_ = same[unsafe.Offsetof(wk.checker)^unsafe.Offsetof(vwk.Args)]
	_ = same[unsafe.Sizeof(Step{})^vector.StepBytes]
	_ = same[sharedSlack^vector.SharedSlack]
}
