package simt

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/space"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

type (
	shortcut = vector.Shortcut
	recipe   = vector.Recipe
)

// vectors is the set in use. A kernel must run with the one it was loaded with.
var vectors = vector.Best()

func recipeFor(k ir.Kind) recipe { return vector.RecipeFor(k) }

// runShortcuts advances the running path to its stop, or to an instruction that
// needs Go. The last one of a function always does.
func (w *warp) runShortcuts() {
	code := w.fn.code
	vectors.Run((*vector.Warp)(unsafe.Pointer(w)), &code[w.pc].shortcut, &code[min(int(w.stop), len(code)-1)].shortcut)
}

// finishShortcut is called once an instruction's place and target are known.
func (in *instruction) finishShortcut(pc int32) {
	switch {
	case in.flow == flowBranch:
		in.shortcut = vectors.Branch(in.guard, in.flip, in.target-pc)
	case in.guard != ir.AlwaysTrue:
		in.shortcut = shortcut{}
	}
	in.shortcut.Finish(pc)
}

// setShortcut gives the last step a handler.
func (d *decoder) setShortcut(handler string, value uint64, regs ...ir.Reg) {
	d.last().shortcut = vectors.Call(handler, value, regs...)
}

// accelerate gives the last step, which computes op, the shortcut of a recipe.
func (d *decoder) accelerate(r recipe, op *ir.Op) {
	if r.Handler != "" {
		d.last().shortcut = vectors.Compute(r, op)
	}
}

func (d *decoder) accelerateSpecial(name string, axis int, to ir.Slot) {
	if to.Bytes != ir.NarrowRowBytes || axis < 0 {
		return
	}
	var b block
	switch component := uint64(axis) * wordBytes; name {
	case "%tid":
		d.setShortcut("threadID", uint64(unsafe.Offsetof(warp{}.tid))+component*ir.WarpSize, to.Reg)
	case "%ctaid":
		d.setShortcut("blockField", uint64(unsafe.Offsetof(b.id))+component, to.Reg)
	case "%ntid":
		d.setShortcut("blockField", uint64(unsafe.Offsetof(b.size))+component, to.Reg)
	case "%nctaid":
		d.setShortcut("blockField", uint64(unsafe.Offsetof(b.grid))+component, to.Reg)
	}
}

func (d *decoder) accelerateShuffle(c *collective, mode int) {
	if o := &c.operands; c.spelling != "" {
		d.setShortcut(shuffleModes[mode]+"Shuffle", uint64(c.members), o.out[0].Reg, o.in[0].Reg, o.in[1].Reg, o.in[2].Reg, o.out[1].Reg)
	}
}

var sizeNames = map[int]string{1: "8", 2: "16", 4: "32", 8: "64"}

func (d *decoder) accelerateArgument(x *transfer) {
	if len(x.elements) == 1 {
		d.setShortcut("argument"+sizeNames[x.bytes], x.offset, x.elements[0])
	}
}

func (d *decoder) accelerateTransfer(x *transfer) {
	mover := "load"
	if x.writes {
		mover = "store"
	}
	switch n := len(x.elements); {
	case n == 1 && x.signed && x.bytes < 4:
		d.accelerateAccess(&x.access, mover+"Signed"+sizeNames[x.bytes], x.elements)
	case n == 1:
		d.accelerateAccess(&x.access, mover+sizeNames[x.bytes], x.elements)
	case n <= 4 && x.bytes == 4:
		d.accelerateAccess(&x.access, mover+"Vector", x.elements)
	}
}

func (d *decoder) accelerateCount(u *update) {
	d.accelerateAccess(&u.access, "count", []ir.Reg{u.operands[0].Reg})
}

func (d *decoder) accelerateAccess(a *access, mover string, elements []ir.Reg) {
	if a.space == space.Local || a.space == space.Param || a.narrow && a.space != space.Shared {
		return
	}
	d.last().shortcut = vectors.Access(vector.Access{
		Mover: mover, Elements: elements, Base: a.base, Narrow: a.narrow, Offset: a.offset,
		Size: uint32(a.size), Site: uint32(a.site) * uint32(unsafe.Sizeof(site{})),
	})
}

// This compiles only if package vector is right about the structures that its handlers work on:
// each index must be zero.
func _() {
	var (
		same [1]struct{}
		w    warp
		b    block
		wk   worker
		s    site
		r    backloggedRun
		vw   vector.Warp
		vb   vector.Block
		vwk  vector.Worker
		vs   vector.Site
		vr   vector.BackloggedRun
	)
	_ = same[unsafe.Offsetof(w.Base)^unsafe.Offsetof(vw.Registers)|(unsafe.Sizeof(w.Base)^unsafe.Sizeof(vw.Registers))]
	_ = same[unsafe.Offsetof(w.worker)^unsafe.Offsetof(vw.Worker)|(unsafe.Sizeof(w.worker)^unsafe.Sizeof(vw.Worker))]
	_ = same[unsafe.Offsetof(w.block)^unsafe.Offsetof(vw.Block)|(unsafe.Sizeof(w.block)^unsafe.Sizeof(vw.Block))]
	_ = same[unsafe.Offsetof(w.active)^unsafe.Offsetof(vw.Active)|(unsafe.Sizeof(w.active)^unsafe.Sizeof(vw.Active))]
	_ = same[unsafe.Offsetof(w.live)^unsafe.Offsetof(vw.Live)|(unsafe.Sizeof(w.live)^unsafe.Sizeof(vw.Live))]
	_ = same[unsafe.Offsetof(w.fuel)^unsafe.Offsetof(vw.Fuel)|(unsafe.Sizeof(w.fuel)^unsafe.Sizeof(vw.Fuel))]
	_ = same[unsafe.Offsetof(w.pc)^unsafe.Offsetof(vw.PC)|(unsafe.Sizeof(w.pc)^unsafe.Sizeof(vw.PC))]
	_ = same[unsafe.Offsetof(b.shared)^unsafe.Offsetof(vb.Shared)|(unsafe.Sizeof(b.shared)^unsafe.Sizeof(vb.Shared))]
	_ = same[unsafe.Offsetof(b.races)^unsafe.Offsetof(vb.Races)|(unsafe.Sizeof(b.races)^unsafe.Sizeof(vb.Races))]
	_ = same[unsafe.Offsetof(wk.args)^unsafe.Offsetof(vwk.Args)|(unsafe.Sizeof(wk.args)^unsafe.Sizeof(vwk.Args))]
	_ = same[unsafe.Offsetof(wk.sites)^unsafe.Offsetof(vwk.Sites)|(unsafe.Sizeof(wk.sites)^unsafe.Sizeof(vwk.Sites))]
	_ = same[unsafe.Offsetof(wk.scratch)^unsafe.Offsetof(vwk.Scratch)|(unsafe.Sizeof(wk.scratch)^unsafe.Sizeof(vwk.Scratch))]
	_ = same[unsafe.Offsetof(wk.backlogged)^unsafe.Offsetof(vwk.Backlogged)|(unsafe.Sizeof(wk.backlogged)^unsafe.Sizeof(vwk.Backlogged))]
	_ = same[unsafe.Offsetof(wk.backlog)^unsafe.Offsetof(vwk.Backlog)|(unsafe.Sizeof(wk.backlog)^unsafe.Sizeof(vwk.Backlog))]
	_ = same[unsafe.Offsetof(s.start)^unsafe.Offsetof(vs.Start)|(unsafe.Sizeof(s.start)^unsafe.Sizeof(vs.Start))]
	_ = same[unsafe.Offsetof(s.room)^unsafe.Offsetof(vs.Room)|(unsafe.Sizeof(s.room)^unsafe.Sizeof(vs.Room))]
	_ = same[unsafe.Offsetof(s.origin)^unsafe.Offsetof(vs.Origin)|(unsafe.Sizeof(s.origin)^unsafe.Sizeof(vs.Origin))]
	_ = same[unsafe.Offsetof(s.space)^unsafe.Offsetof(vs.Space)|(unsafe.Sizeof(s.space)^unsafe.Sizeof(vs.Space))]
	_ = same[unsafe.Offsetof(s.use)^unsafe.Offsetof(vs.Use)|(unsafe.Sizeof(s.use)^unsafe.Sizeof(vs.Use))]
	_ = same[unsafe.Offsetof(s.written)^unsafe.Offsetof(vs.Written)|(unsafe.Sizeof(s.written)^unsafe.Sizeof(vs.Written))]
	_ = same[unsafe.Offsetof(s.run)^unsafe.Offsetof(vs.Run)|(unsafe.Sizeof(s.run)^unsafe.Sizeof(vs.Run))]
	_ = same[unsafe.Offsetof(s.fragments)^unsafe.Offsetof(vs.Fragments)|(unsafe.Sizeof(s.fragments)^unsafe.Sizeof(vs.Fragments))]
	_ = same[unsafe.Offsetof(s.counts)^unsafe.Offsetof(vs.Counts)|(unsafe.Sizeof(s.counts)^unsafe.Sizeof(vs.Counts))]
	_ = same[unsafe.Offsetof(r.site)^unsafe.Offsetof(vr.Site)|(unsafe.Sizeof(r.site)^unsafe.Sizeof(vr.Site))]
	_ = same[unsafe.Offsetof(r.Range)^unsafe.Offsetof(vr.Run)]
	_ = same[unsafe.Offsetof(s.run.End)^unsafe.Offsetof(vs.Run.End)]
	_ = same[unsafe.Sizeof(instruction{})^vector.StepBytes]
	_ = same[maxFragments^vector.MaxFragments]
	_ = same[sharedSlack^vector.SharedSlack]
	_ = same[space.Shared^vector.SpaceShared]
	_ = same[useWrite^vector.UseWrite]
	_ = same[useUpdate^vector.UseUpdate]
}
