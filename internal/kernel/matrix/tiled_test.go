package matrix

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// Run is checked against the specification elsewhere. Here the operands are random
// bits, so infinities, NaNs and subnormals come up, or else floats near one.
func TestTiledProductsMatchRun(t *testing.T) {
	if !hasVectors {
		t.Skip("this processor has no tiled products")
	}
	forms := []Form{{Instruction: MMA, Shape: Shape{16, 8, 8}}, {Instruction: MMA, Shape: Shape{16, 8, 16}}}
	for _, shape := range wmmaShapes {
		forms = append(forms, Form{Instruction: WMMA, Shape: shape}, Form{Instruction: WMMA, Shape: shape, ColumnA: true, RowB: true})
	}
	for i := range 16 {
		forms = append(forms, Form{Instruction: WGMMA, Shape: Shape{64, 8 + i/8*248, 16}, SharedA: i&1 != 0, ColumnA: i&3 == 3, RowB: i&4 != 0})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, f := range forms {
		for round := range 8 {
			f.A, f.C, f.D = []*Element{F16, BF16}[round%2], F32, F32
			f.B = f.A
			p, err := NewProduct(f)
			if err != nil {
				t.Fatal(err)
			}
			var file []byte
			place := func(fragment *Fragment) (content []byte, registers []uint32) {
				for i := range fragment.Bytes() {
					b := byte(random.Uint32())
					if round&2 != 0 && i%2 == 1 {
						b = b&0x83 | 0x3c
					}
					if content = append(content, b); i%TileBytes == 0 {
						registers = append(registers, uint32(len(file)+i))
					}
				}
				file = append(file, content...)
				return content, registers
			}
			var (
				o Operands
				r Registers
			)
			o.A, r.A = place(p.A)
			o.B, r.B = place(p.B)
			o.C, r.C = place(p.C)
			_, r.D = place(p.D)
			a, b, accumulate := file, file, round&4 == 0
			if f.SharedA {
				a, r.A = o.A, nil
			}
			if f.Instruction == WGMMA {
				b, r.B, r.D = o.B, nil, r.C
			}
			p.Tiled(r).Run(new(Operands), file, a, b, accumulate)
			if !accumulate {
				clear(o.C)
			}
			if err := p.Run(&o); err != nil || !bytes.Equal(file[r.D[0]:][:len(o.D)], o.D) {
				t.Errorf("%+v, round %d: the results differ (%v)", f, round, err)
			}
		}
	}
}

func TestSwappedAccumulatorsAreNotTiled(t *testing.T) {
	p, err := NewProduct(Form{Instruction: MMA, Shape: Shape{16, 8, 8}, A: F16, B: F16, C: F32, D: F32})
	if err != nil || p.Tiled(Registers{A: []uint32{0, 0}, B: []uint32{0}, C: []uint32{128, 256, 384, 512}, D: []uint32{384, 512, 128, 256}}) != nil {
		t.Errorf("the product would overwrite C before it has read it (%v)", err)
	}
}
