package instructions

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

// The tensor is a square of 32-bit words, and a box of it is loaded into tileBytes of shared memory.
const (
	tensorSide = 32
	tileBytes  = 2048
)

// assumption is something of which the specification is silent: see docs/nvgpu.md.
type assumption struct {
	text                    string
	dataType, swizzle, fill uint32
	width                   uint32 // of the box, which has 8 rows
	x                       int32  // where it starts
}

var assumptions = []assumption{
	{text: "A control: a plain box is copied", dataType: tensormap.Float32, width: 8},
	{text: "The NaN fill is 0x7ff7 repeated, in f32", dataType: tensormap.Float32, fill: tensormap.FillNaN, width: 8, x: -4},
	{text: "The NaN fill is 0x7ff7 repeated, in f16", dataType: tensormap.Float16, fill: tensormap.FillNaN, width: 16, x: -8},
	{text: "The NaN fill is 0x7ff7 repeated, in f64", dataType: tensormap.Float64, fill: tensormap.FillNaN, width: 4, x: -2},
	{text: "A tf32 tensor map rounds to nearest as it loads", dataType: tensormap.TFloat32, width: 32},
	{text: "Each row of a box that is narrower than its swizzle takes the swizzle's width", dataType: tensormap.Float32, swizzle: tensormap.Swizzle128B, width: 8},
}

// tileKernel zeroes its tile, loads a box into it, and writes all of it out. It gives up on a
// copy that never signals its bytes, so that a wrong assumption cannot hang it.
const tileKernel = `.version 8.0
.target sm_90
.address_size 64
.visible .entry tile(.param .u64 map, .param .u64 out, .param .u32 x, .param .u32 bytes) {
	.shared .align 1024 .b8 box[2048];
	.shared .align 8 .b64 barrier;
	.reg .pred %p; .reg .b32 %i, %at, %x, %bytes, %word; .reg .b64 %map, %out, %state;
	ld.param.u64 %map, [map]; ld.param.u64 %out, [out]; ld.param.u32 %x, [x]; ld.param.u32 %bytes, [bytes];
	mov.u32 %at, box; mov.u32 %i, 0;
clear:
	st.shared.u32 [%at], 0; add.u32 %at, %at, 4; add.u32 %i, %i, 4; setp.lt.u32 %p, %i, 2048; @%p bra clear;
	mbarrier.init.shared.b64 [barrier], 1;
	fence.proxy.async;
	mbarrier.arrive.expect_tx.shared.b64 %state, [barrier], %bytes;
	mov.u32 %i, 0;
	cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [box], [%map, {%x, %i}], [barrier];
await:
	mbarrier.test_wait.shared.b64 %p, [barrier], %state; @%p bra loaded;
	add.u32 %i, %i, 1; setp.lt.u32 %p, %i, 1000000; @%p bra await;
loaded:
	mov.u32 %at, box; mov.u32 %i, 0;
show:
	ld.shared.u32 %word, [%at]; st.u32 [%out], %word;
	add.u32 %at, %at, 4; add.u64 %out, %out, 4; add.u32 %i, %i, 4; setp.lt.u32 %p, %i, 2048; @%p bra show;
	ret;
}`

func (c *comparison) checkAssumptions(cudaVersion int) error {
	for _, a := range assumptions {
		outcome := "not tried: it needs sm_90 and CUDA 12.0"
		if c.device.Info().Major >= 9 && cudaVersion >= 12000 {
			got, err := a.load(c.device)
			if err != nil {
				return fmt.Errorf("%s: on the device: %w", a.text, err)
			}
			want, err := a.load(c.emulator)
			if err != nil {
				return fmt.Errorf("%s: on the emulator: %w", a.text, err)
			}
			outcome = firstDifference(got, want)
		}
		c.report.Assumptions = append(c.report.Assumptions, []string{a.text, outcome})
	}
	return nil
}

func firstDifference(device, emulator []byte) string {
	for i := 0; i < len(device); i += 4 {
		if !bytes.Equal(device[i:i+4], emulator[i:i+4]) {
			return fmt.Sprintf("differs: at byte %d the device has %#x, and the emulator %#x",
				i, binary.LittleEndian.Uint32(device[i:]), binary.LittleEndian.Uint32(emulator[i:]))
		}
	}
	return "agrees"
}

// load returns the tile. The tensor's words are distinct floats whose low 13 bits lie at,
// below and above the points where tf32 rounds.
func (a assumption) load(ctx driver.Context) ([]byte, error) {
	m, err := ctx.LoadModule([]byte(tileKernel), -1)
	if err != nil {
		return nil, err
	}
	var tensor []byte
	for i := range uint32(tensorSide * tensorSide) {
		low := []uint32{0, 0xfff, 0x1000, 0x1001, 0x1fff}[i%5]
		tensor = binary.LittleEndian.AppendUint32(tensor, 0x3f800000+i<<13+low)
	}
	const mapBytes = len(driver.TensorMap{})
	size := uint32(tensormap.ElementSize(a.dataType))
	scratch := make([]byte, mapBytes+tileBytes)
	err = withBuffer(ctx, tensor, func(base driver.Ptr) error {
		tiling := driver.TensorTiling{
			DataType: a.dataType, Rank: 2, Base: base, Dims: [5]uint64{uint64(4 * tensorSide / size), tensorSide}, Strides: [4]uint64{4 * tensorSide},
			Box: [5]uint32{a.width, 8}, Steps: [5]uint32{1, 1}, Swizzle: a.swizzle, OutOfBoundsFill: a.fill,
		}
		if err := ctx.EncodeTensorMap((*driver.TensorMap)(scratch), &tiling); err != nil {
			return err
		}
		return withBuffer(ctx, scratch, func(p driver.Ptr) error {
			le := binary.LittleEndian
			addresses := le.AppendUint64(le.AppendUint64(nil, uint64(p)), uint64(p)+uint64(mapBytes))
			return launch(ctx, m, "tile", 1, le.AppendUint32(le.AppendUint32(addresses, uint32(a.x)), 8*a.width*size))
		})
	})
	return slices.Clone(scratch[mapBytes:]), err
}
