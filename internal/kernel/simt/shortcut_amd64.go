package simt

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// shortcut is a way to run an instruction's common case in vector code, without
// returning to Go between instructions. It gives no instruction a meaning: a
// handler that meets anything unusual declines, and the instruction's exec runs.
type shortcut struct {
	handler       uintptr
	mover, byLane uintptr // of a memory instruction: the fastest, and the scalar one
	value         uint64
	regs          [5]reg
	site, size    uint32 // of a memory instruction; site is an offset in bytes
	pc            int32
}

func (s *shortcut) exists() bool { return s.handler != noShortcut }

// runShortcuts advances the running path to its stop, or to an instruction that
// needs Go. The last one of a function always does.
func (w *warp) runShortcuts() {
	code := w.fn.code
	in, stop := &code[w.pc], &code[min(int(w.stop), len(code)-1)]
	if vectors == &avx512 {
		runAVX512(w, in, stop)
	} else {
		runAVX2(w, in, stop)
	}
}

// finishShortcut is called once an instruction's place and target are known.
func (in *instruction) finishShortcut(pc int32) {
	s := &in.shortcut
	s.pc = pc
	switch {
	case vectors.handlers != nil && in.flow == flowBranch:
		s.handler, s.value = vectors.handlers["branch"], uint64(int64(in.target-pc)*int64(unsafe.Sizeof(*in)))
	case s.handler == 0 || in.guard != alwaysTrue:
		s.handler = noShortcut
	}
}

// setShortcut gives the last step a handler.
func (d *decoder) setShortcut(handler string, value uint64, regs ...reg) *shortcut {
	s := &d.last().shortcut
	*s = shortcut{handler: vectors.handlers[handler], value: value}
	copy(s.regs[:], regs)
	return s
}

// accelerate gives the last step, which computes op, the shortcut of a recipe.
func (d *decoder) accelerate(r recipe, op *ir.Op) {
	if r.handler == "" {
		return
	}
	s := d.setShortcut(r.handler, uint64(r.invert), op.Dst, op.Args[0], op.Args[1], op.Args[2])
	if r.swap {
		s.regs[1], s.regs[2] = s.regs[2], s.regs[1]
	}
}

func (d *decoder) accelerateSpecial(name string, axis int, to slot) {
	if to.bytes != narrowRowBytes || axis < 0 {
		return
	}
	var b block
	switch component := uint64(axis) * wordBytes; name {
	case "%tid":
		d.setShortcut("threadID", uint64(unsafe.Offsetof(warp{}.tid))+component*warpSize, to.reg)
	case "%ctaid":
		d.setShortcut("blockField", uint64(unsafe.Offsetof(b.id))+component, to.reg)
	case "%ntid":
		d.setShortcut("blockField", uint64(unsafe.Offsetof(b.size))+component, to.reg)
	case "%nctaid":
		d.setShortcut("blockField", uint64(unsafe.Offsetof(b.grid))+component, to.reg)
	}
}

func (d *decoder) accelerateShuffle(c *collective, mode int) {
	if o := &c.operands; c.spelling != "" {
		d.setShortcut(shuffleModes[mode]+"Shuffle", uint64(c.members), o.out[0].reg, o.in[0].reg, o.in[1].reg, o.in[2].reg, o.out[1].reg)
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
	d.accelerateAccess(&u.access, "count", []reg{u.operands[0].reg})
}

func (d *decoder) accelerateAccess(a *access, mover string, elements []reg) {
	handler := "wideAddress"
	switch {
	case a.space == spaceLocal || a.space == spaceParam, a.narrow && a.space != spaceShared:
		return
	case a.narrow:
		handler = "narrowAddress"
	}
	s := d.setShortcut(handler, a.offset, elements...)
	s.mover, s.byLane, s.regs[4] = vectors.handlers[mover], scalar[mover], a.base
	s.site, s.size = uint32(a.site)*uint32(unsafe.Sizeof(site{})), uint32(a.size)
}
