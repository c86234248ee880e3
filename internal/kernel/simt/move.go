package simt

import "github.com/cuasync/cuasync/internal/kernel/ptx"

func init() { define(decodeMove, "mov") }

func decodeMove(d *decoder) {
	n, t := d.takeVector(), d.takeType()
	d.arity(2)
	to, from := d.operand(0), d.operand(1)
	switch {
	case n > 1:
		d.moveVector(t, n)
	case to.Kind == ptx.VectorOperand && len(to.Elements) > 1:
		d.unpack(t, len(to.Elements))
	case from.Kind == ptx.VectorOperand && len(from.Elements) > 1:
		d.pack(t, len(from.Elements))
	case from.Kind == ptx.SpecialOperand:
		d.readSpecial(from, d.result(t))
	default:
		source := d.srcVector(1, t, 1)[0]
		for i, half := range appendSlots(nil, d.dstVector(0, t, 1)[0], rowBytes(t)) {
			d.emitMove(half, source+reg(i)*wideRowBytes)
		}
	}
}

func (d *decoder) emitMove(to slot, from reg) {
	d.emit(func(w *warp, m mask) { slot{from, to.bytes}.copyTo(w, to.reg, m) })
	d.accelerate(map[uint32]string{predicateBytes: "mov.pred", narrowRowBytes: "mov.b32", wideRowBytes: "mov.b64"}[to.bytes], to.reg, from)
}

// moveVector goes through temporaries, as the two vectors may share registers.
func (d *decoder) moveVector(t ptx.Type, n int) {
	if t == ptx.B128 {
		d.refuse("there are no vectors of .b128")
	}
	staged := d.srcVector(1, t, n)
	for i, source := range staged {
		staged[i] = d.temporary(t)
		d.emitMove(slot{staged[i], rowBytes(t)}, source)
	}
	for i, target := range d.dstVector(0, t, n) {
		d.emitMove(slot{target, rowBytes(t)}, staged[i])
	}
}

// partType is the type of each of n parts of t.
func (d *decoder) partType(t ptx.Type, n int) ptx.Type {
	for _, part := range []ptx.Type{ptx.B8, ptx.B16, ptx.B32, ptx.B64} {
		if t.IsBits() && n <= 4 && part.Size()*n == t.Size() {
			return part
		}
	}
	d.refuse("type .%v cannot be split into %d parts", t, n)
	return 0
}

func (d *decoder) pack(t ptx.Type, n int) {
	part := d.partType(t, n)
	parts, whole := d.srcVector(1, part, n), appendSlots(nil, d.dst(0, t), rowBytes(t))
	d.emit(func(w *warp, m mask) {
		for lane := range m.lanes() {
			var words [2]uint64
			for i, r := range parts {
				bit := 8 * i * part.Size()
				words[bit/64] |= extend(slot{r, rowBytes(part)}.get(w, lane), part) << (bit % 64)
			}
			for i, half := range whole {
				half.set(w, lane, words[i])
			}
		}
	})
	if t == ptx.B64 && n == 2 {
		d.accelerate("pack", whole[0].reg, parts[0], parts[1])
	}
}

func (d *decoder) unpack(t ptx.Type, n int) {
	part := d.partType(t, n)
	whole, parts := appendSlots(nil, d.src(1, t), rowBytes(t)), d.dstVector(0, part, n)
	d.emit(func(w *warp, m mask) {
		for lane := range m.lanes() {
			var words [2]uint64
			for i, half := range whole {
				words[i] = half.get(w, lane)
			}
			for i, r := range parts {
				bit := 8 * i * part.Size()
				slot{r, rowBytes(part)}.set(w, lane, words[bit/64]>>(bit%64))
			}
		}
	})
	if t == ptx.B64 && n == 2 {
		d.accelerate("unpack", parts[0], whole[0].reg, parts[1])
	}
}
