package tensormap

import (
	"errors"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
)

// extreme returns a valid tiling with every field at its limit.
func extreme() driver.TensorTiling {
	return driver.TensorTiling{
		DataType: Float16, Rank: 5, Base: 0x7f00_0000_0010,
		Dims:    [5]uint64{1 << 32, 1, 3, 4, 5},
		Strides: [4]uint64{16, 32, 48, 1<<40 - 16},
		Box:     [5]uint32{64, 256, 1, 2, 3},
		Steps:   [5]uint32{1, 8, 2, 3, 4},
		Swizzle: Swizzle128B, L2Promotion: 3, OutOfBoundsFill: FillNaN,
	}
}

func TestValidateNamesTheField(t *testing.T) {
	type tiling = driver.TensorTiling
	for _, c := range []struct {
		want  string
		spoil func(*tiling)
	}{
		{"tensorRank is 0", func(t *tiling) { t.Rank = 0 }},
		{"tensorRank is 6", func(t *tiling) { t.Rank = 6 }},
		{"tensorRank is 2", func(t *tiling) { t.Rank, t.Interleave = 2, Interleave16B }},
		{"tensorDataType is 13", func(t *tiling) { t.DataType = 13 }},
		{"interleave is 3", func(t *tiling) { t.Interleave = 3 }},
		{"swizzle is 4", func(t *tiling) { t.Swizzle = 4 }},
		{"swizzle must be", func(t *tiling) { t.Interleave = Interleave32B }},
		{"l2Promotion is 4", func(t *tiling) { t.L2Promotion = 4 }},
		{"oobFill is 2", func(t *tiling) { t.OutOfBoundsFill = 2 }},
		{"oobFill is NaN", func(t *tiling) { t.DataType = Uint16 }},
		{"globalAddress is 0x8", func(t *tiling) { t.Base = 8 }},
		{"multiple of 32", func(t *tiling) { t.Interleave, t.Swizzle = Interleave32B, Swizzle32B }},
		{"globalDim[4] is 0", func(t *tiling) { t.Dims[4] = 0 }},
		{"globalDim[0] is 4294967297", func(t *tiling) { t.Dims[0]++ }},
		{"globalStrides[1] is 24", func(t *tiling) { t.Strides[1] = 24 }},
		{"globalStrides[3] is 1099511627776", func(t *tiling) { t.Strides[3] += 16 }},
		{"boxDim[1] is 257", func(t *tiling) { t.Box[1]++ }},
		{"boxDim[2] is 0", func(t *tiling) { t.Box[2] = 0 }},
		{"boxDim[0] is 4", func(t *tiling) { t.Box[0] = 4 }},
		{"swizzle's 64", func(t *tiling) { t.Swizzle = Swizzle64B }},
		{"elementStrides[1] is 9", func(t *tiling) { t.Steps[1]++ }},
		{"elementStrides[3] is 0", func(t *tiling) { t.Steps[3] = 0 }},
	} {
		tiling := extreme()
		c.spoil(&tiling)
		err := Encode(new(driver.TensorMap), &tiling)
		if !errors.Is(err, driver.ErrInvalidValue) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an invalid value with %q", err, c.want)
		}
	}
}

func TestDecodeReversesEncode(t *testing.T) {
	want := extreme()
	var m driver.TensorMap
	if _, err := Decode(&m); err == nil {
		t.Error("zero bytes decoded")
	}
	if err := Encode(&m, &want); err != nil {
		t.Fatal(err)
	}
	if got, err := Decode(&m); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

// A kernel may pass any bytes as a tensor map. Those that decode must describe
// rows that stay within their box.
func FuzzDecode(f *testing.F) {
	var seed driver.TensorMap
	tiling := extreme()
	if err := Encode(&seed, &tiling); err != nil {
		f.Fatal(err)
	}
	f.Add(seed[:], int32(-8))
	f.Fuzz(func(t *testing.T, data []byte, corner int32) {
		var m driver.TensorMap
		copy(m[:], data)
		tiling, err := Decode(&m)
		box := Box{TensorTiling: tiling, Corner: [MaxRank]int32{corner}}
		if err != nil || box.SharedBytes() > 1<<18 {
			return
		}
		for row := range box.Rows() {
			if row.Start > row.End || row.End > box.RowBytes() || uint64(row.Shared+row.End) > box.SharedBytes() {
				t.Fatalf("%+v has the row %+v", box, row)
			}
		}
	})
}
