package nvgpu

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"testing"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

//go:generate clang -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_90a --cuda-feature=+ptx80 -O2 -S testdata/matmul.cu -o testdata/matmul.ptx
//go:embed testdata/matmul.ptx
var kernels []byte

var kernelNames = []string{"wgmma", "mma"}

// BenchmarkMatmul1024 times an f16 product of 1024x1024x1024 on the emulator, with
// the default checks.
func BenchmarkMatmul1024(b *testing.B) {
	const side = 1024
	for _, name := range kernelNames {
		b.Run(name, func(b *testing.B) {
			p := newProduct(b, name, side, emu.DefaultChecks)
			for b.Loop() {
				p.run()
			}
			p.verify()
			b.ReportMetric(2*side*side*side*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
		})
	}
}

func TestMatmulKernels(t *testing.T) {
	for _, name := range kernelNames {
		p := newProduct(t, name, 256, emu.StrictChecks)
		p.run()
		p.verify()
	}
}

// product is a launch of one of the kernels, on small integers so that all sums are exact.
type product struct {
	driver.Context
	t      testing.TB
	side   int
	a, b   []float64
	d      driver.Ptr
	launch driver.Launch
}

func newProduct(t testing.TB, kernel string, side int, checks emu.Checks) *product {
	const sharedBytes = 64 << 10
	p := &product{t: t, side: side}
	emulator, err := emu.Open(emu.Options{Checks: checks})
	p.ok(err)
	p.Context, err = emulator.Open(0)
	p.ok(err)
	t.Cleanup(func() { p.ok(p.Close()) })
	module, err := p.LoadModule(kernels, -1)
	p.ok(err)
	function, err := p.Function(module, kernel)
	p.ok(err)
	tiles := uint32(side / 128)
	p.launch = driver.Launch{Function: function, Grid: driver.Dim{X: tiles, Y: tiles, Z: 1}, Block: driver.Dim{X: 256, Y: 1, Z: 1}}
	var a, b driver.Ptr
	p.a, a = p.randomMatrix(1)
	p.b, b = p.randomMatrix(2)
	p.d = p.upload(make([]byte, 4*side*side))
	if kernel == "wgmma" {
		p.ok(p.SetFunctionAttribute(function, driver.MaxDynamicSharedBytes, sharedBytes))
		a, b, p.launch.SharedBytes = p.tensorMap(a), p.tensorMap(b), sharedBytes
	}
	p.launch.Packed, err = binary.Append(nil, binary.LittleEndian, struct {
		A, B, D uint64
		Side    uint32
	}{uint64(a), uint64(b), uint64(p.d), uint32(side)})
	p.ok(err)
	return p
}

func (p *product) ok(err error) {
	if p.t.Helper(); err != nil {
		p.t.Fatal(err)
	}
}

// copy moves bytes between the host and the device.
func (p *product) copy(host []byte, device driver.Ptr, toHost bool) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&host[0])
	to, from := device, driver.Ptr(unsafe.Pointer(&host[0]))
	if toHost {
		to, from = from, to
	}
	p.ok(p.Copy(to, from, uint64(len(host)), 0))
	p.ok(p.SynchronizeStream(0))
}

func (p *product) upload(host []byte) driver.Ptr {
	device, err := p.Alloc(driver.DeviceMemory, uint64(len(host)))
	p.ok(err)
	p.copy(host, device, false)
	return device
}

func (p *product) randomMatrix(seed uint64) (values []float64, device driver.Ptr) {
	random := rand.New(rand.NewPCG(seed, 0))
	var halves []byte
	for range p.side * p.side {
		x := float64(random.IntN(16) - 8)
		values, halves = append(values, x), binary.LittleEndian.AppendUint16(halves, uint16(fp.F16.Encode(x, fp.NearestEven)))
	}
	return values, p.upload(halves)
}

func (p *product) tensorMap(matrix driver.Ptr) driver.Ptr {
	var m driver.TensorMap
	side := uint64(p.side)
	p.ok(p.EncodeTensorMap(&m, &driver.TensorTiling{
		DataType: tensormap.Float16, Rank: 2, Base: matrix, Swizzle: tensormap.Swizzle128B,
		Dims: [5]uint64{side, side}, Strides: [4]uint64{2 * side}, Box: [5]uint32{64, 64}, Steps: [5]uint32{1, 1},
	}))
	return p.upload(bytes.Clone(m[:]))
}

func (p *product) run() {
	p.ok(p.Launch(&p.launch, 0))
	p.ok(p.SynchronizeStream(0))
}

// verify compares D*x with A*(B*x) for a random x, which a wrong element all but surely upsets.
func (p *product) verify() {
	raw, narrow := make([]byte, 4*len(p.a)), make([]float32, len(p.a))
	p.copy(raw, p.d, true)
	_, err := binary.Decode(raw, binary.LittleEndian, narrow)
	p.ok(err)
	random, x := rand.New(rand.NewPCG(3, 0)), make([]float64, p.side)
	for i := range x {
		x[i] = float64(1 + random.IntN(1<<20))
	}
	want := times(p.a, times(p.b, x))
	for row, got := range times(narrow, x) {
		if got != want[row] {
			p.t.Fatalf("row %d of the product is wrong", row)
		}
	}
}

func times[T float32 | float64](matrix []T, x []float64) []float64 {
	y := make([]float64, len(x))
	for i, value := range matrix {
		y[i/len(x)] += float64(value) * x[i%len(x)]
	}
	return y
}
