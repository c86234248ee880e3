package ptx

import (
	"encoding/binary"
	"math/bits"
)

// initializer parses the value of v. sizes is as declarator returns it.
func (p *parser) initializer(v *Variable, sizes []uint64) {
	if v.Space != Global && v.Space != Const || v.Linkage == Extern {
		fail(p.pos, "%s cannot have an initializer; only global and const definitions can", quote(v.Name))
	}
	if v.Unsized {
		sizes[0] = MaxVariableBytes
	}
	if size := p.initialValue(v, 0, sizes); v.Unsized {
		v.Size, v.Unsized = size, false
	}
}

// initialValue parses the part of v at offset, and returns the size of the
// elements that it listed.
func (p *parser) initialValue(v *Variable, offset uint64, sizes []uint64) (listed uint64) {
	if len(sizes) == 1 {
		p.initialScalar(v, offset)
		return sizes[0]
	}
	p.enter()
	p.expect("{")
	p.list("}", func() {
		if listed+sizes[1] > sizes[0] {
			fail(p.pos, "too many values for %s", quote(v.Name))
		}
		p.initialValue(v, offset+listed, sizes[1:])
		listed += sizes[1]
	})
	p.leave()
	return listed
}

func (p *parser) initialScalar(v *Variable, offset uint64) {
	pos, size := p.pos, uint64(v.Type.Size())
	growth := offset + size - uint64(len(v.Init))
	if p.initialized += growth; p.initialized > MaxInitializedBytes {
		fail(pos, "the initializers are larger than the limit of %d MiB", MaxInitializedBytes>>20)
	}
	v.Init = append(v.Init, make([]byte, growth)...)

	shift, masked := p.byteMask()
	if masked {
		size = 1
	}
	if p.kind == nameToken && p.text != warpSize {
		if !masked && (size < 4 || size > 8 || v.Type.IsFloat()) {
			fail(pos, "an address does not fit in a .%v", v.Type)
		}
		r := p.relocation()
		r.Offset, r.Size, r.Shift = offset, uint8(size), shift
		v.Relocations = append(v.Relocations, r)
	} else {
		operand := p.expression().operand()
		value, ok := operand.Constant(v.Type)
		if !ok && v.Type == B32 {
			value, ok = operand.Constant(F32)
		}
		if !ok {
			fail(pos, "the value is not a .%v", v.Type)
		}
		var bytes [16]byte
		binary.LittleEndian.PutUint64(bytes[:], value>>shift)
		copy(v.Init[offset:], bytes[:size])
	}
	if masked {
		p.expect(")")
	}
}

// byteMask parses the start of "0xFF00(value)", which selects one byte.
func (p *parser) byteMask() (shift uint8, ok bool) {
	if p.kind != numberToken || len(p.text) < len("0xFF") || p.peek().text != "(" {
		return 0, false
	}
	t := p.next()
	mask := literal(t).bits
	shift = uint8(bits.TrailingZeros64(mask))
	if mask>>shift != 0xff || shift%8 != 0 {
		fail(t.pos, "the mask %v does not select one byte", t)
	}
	p.next()
	return shift, true
}

// relocation parses "name" or "generic(name)", with an optional offset.
func (p *parser) relocation() (r Relocation) {
	name := p.identifier()
	if r.Generic = name.text == "generic" && p.accept("("); r.Generic {
		name = p.identifier()
		p.expect(")")
	}
	s := p.lookUp(name.text)
	switch {
	case s == nil:
		fail(name.pos, "%v is not declared", name)
	case s.function == nil && s.variable.Space != Global && s.variable.Space != Const:
		fail(name.pos, "an initializer cannot hold the address of the .%v variable %v", s.variable.Space, name)
	}
	r.Variable, r.Function, r.Addend = s.variable, s.function, int64(p.displacement())
	return r
}

// displacement parses "+4", "+-4" or "-4", if it is there.
func (p *parser) displacement() uint64 {
	if p.text == "+" || p.text == "-" {
		return p.integer()
	}
	return 0
}
