package producers

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// Every kernel takes three words for each thread and gives back one. The sizes
// are those of testdata/case.h.
const (
	blockThreads = 128
	threads      = 512
)

// inputs are random, but rich in the edges of each integer and floating type.
var inputs = func() []uint64 {
	edges := []uint64{0, 1, 2, 0x7f, 0x80, 0x3c00, 0x7bff, 0x7c00, 0x7fff, 0x8000, 0x007fffff, 0x3f800000, 0x7f7fffff, 0x7f800000,
		0x7fffffff, 0x80000000, 0xff800000, 1 << 52, 0x3ff << 52, 0x7ff<<52 - 1, 0x7ff << 52, 0xfff << 52, 1<<63 - 1, 1 << 63, 1<<64 - 1}
	rng := rand.New(rand.NewPCG(5, 6))
	words := make([]uint64, 3*threads)
	for i := range words {
		if words[i] = rng.Uint64(); rng.IntN(5) == 0 {
			words[i] = edges[rng.IntN(len(edges))]
		}
	}
	return words
}()

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func output(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
	}
	return out
}

// gpu is the emulator with one module loaded.
type gpu struct {
	driver.Context
	module driver.Module
}

// load fails the test if the emulator so much as warns about the module's kernels.
func load(t *testing.T, image []byte) gpu {
	var warnings bytes.Buffer
	d, err := emu.Open(emu.Options{Warnings: &warnings})
	must(t, err)
	context, err := d.Open(0)
	must(t, err)
	t.Cleanup(func() {
		if _ = context.Close(); warnings.Len() > 0 {
			t.Errorf("the emulator warns:\n%s", &warnings)
		}
	})
	module, err := context.LoadModule(image, -1)
	must(t, err)
	return gpu{context, module}
}

func (g gpu) run(t *testing.T, kernel string, in []uint64) []uint64 {
	t.Helper()
	f, err := g.Function(g.module, kernel)
	must(t, err)
	bytes := 8 * uint64(len(in)+threads)
	p, err := g.Alloc(driver.DeviceMemory, bytes)
	must(t, err)
	results := p + driver.Ptr(8*len(in))
	out := make([]uint64, threads)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&in[0])
	pinner.Pin(&out[0])
	must(t, g.Copy(p, driver.Ptr(unsafe.Pointer(&in[0])), 8*uint64(len(in)), 0))
	must(t, g.Launch(&driver.Launch{
		Function: f, Grid: driver.Dim{X: threads / blockThreads, Y: 1, Z: 1}, Block: driver.Dim{X: blockThreads, Y: 1, Z: 1},
		Cooperative: strings.HasPrefix(kernel, "grid_"),
		Packed:      binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(p)), uint64(results)),
	}, 0))
	must(t, g.Synchronize())
	must(t, g.Copy(driver.Ptr(unsafe.Pointer(&out[0])), results, 8*threads, 0))
	return out
}

var toleranceSuffix = regexp.MustCompile(`_f(32|64)_ulp(\d+)$`)

// compare allows the difference that the kernel's name states, if any.
func compare(t *testing.T, kernel string, got, want []uint64) {
	t.Helper()
	sign, tolerance := uint64(0), uint64(0)
	if match := toleranceSuffix.FindStringSubmatch(kernel); match != nil {
		sign = map[string]uint64{"32": 1 << 31, "64": 1 << 63}[match[1]]
		tolerance, _ = strconv.ParseUint(match[2], 10, 64)
	}
	for i := range got {
		distance := max(got[i], want[i]) - min(got[i], want[i])
		if (got[i]^want[i])&sign != 0 && tolerance > 0 {
			distance = min(got[i]&^sign+want[i]&^sign, math.MaxInt64)
		}
		if distance > tolerance {
			t.Errorf("%s, thread %d, inputs %#x: got %#x, want %#x", kernel, i, inputs[3*i:3*i+3], got[i], want[i])
			return
		}
	}
}
