package tensormap

import (
	"cmp"

	"github.com/cuasync/cuasync/internal/driver"
)

const (
	maxDim         = 1 << 32
	strideLimit    = 1 << 40
	maxBox         = 256
	maxStep        = 8
	maxL2Promotion = 3
)

// Validate applies the checks that cuda.h documents for cuTensorMapEncodeTiled.
// The error matches [driver.ErrInvalidValue] and names the parameter as that
// function does, so index 0 is the innermost dimension.
func Validate(t *driver.TensorTiling) error {
	if err := checkKinds(t); err != nil {
		return err
	}
	return cmp.Or(checkTensor(t), checkBox(t))
}

func invalid(format string, args ...any) error { return driver.ErrInvalidValue.Errorf(format, args...) }

// checkKinds vets the rank and the enumerations, on which the other checks rely.
func checkKinds(t *driver.TensorTiling) error {
	switch {
	case t.Rank < 1 || t.Rank > MaxRank:
		return invalid("tensorRank is %d, and must be 1 to %d", t.Rank, MaxRank)
	case ElementSize(t.DataType) == 0:
		return invalid("tensorDataType is %d, and must be 0 to %d", t.DataType, TFloat32FTZ)
	case t.Interleave > Interleave32B:
		return invalid("interleave is %d, and must be 0 to %d", t.Interleave, Interleave32B)
	case t.Swizzle > Swizzle128B:
		return invalid("swizzle is %d, and must be 0 to %d", t.Swizzle, Swizzle128B)
	case t.L2Promotion > maxL2Promotion:
		return invalid("l2Promotion is %d, and must be 0 to %d", t.L2Promotion, maxL2Promotion)
	case t.OutOfBoundsFill > FillNaN:
		return invalid("oobFill is %d, and must be 0 or 1", t.OutOfBoundsFill)
	case t.OutOfBoundsFill == FillNaN && t.DataType < Float16:
		return invalid("oobFill is NaN, but tensorDataType %d is an integer type", t.DataType)
	case t.Interleave != InterleaveNone && t.Rank < 3:
		return invalid("tensorRank is %d, and must be at least 3 with an interleave", t.Rank)
	case t.Interleave == Interleave32B && t.Swizzle != Swizzle32B:
		return invalid("swizzle must be the 32-byte one with the 32-byte interleave")
	}
	return nil
}

func checkTensor(t *driver.TensorTiling) error {
	align := uint64(16)
	if t.Interleave == Interleave32B {
		align = 32
	}
	if uint64(t.Base)%align != 0 {
		return invalid("globalAddress is %#x, and must be a multiple of %d", t.Base, align)
	}
	for i, dim := range t.Dims[:t.Rank] {
		if dim < 1 || dim > maxDim {
			return invalid("globalDim[%d] is %d, and must be 1 to 2^32", i, dim)
		}
	}
	for i, stride := range t.Strides[:t.Rank-1] {
		if stride%align != 0 || stride >= strideLimit {
			return invalid("globalStrides[%d] is %d bytes, and must be a multiple of %d below 2^40", i, stride, align)
		}
	}
	return nil
}

func checkBox(t *driver.TensorTiling) error {
	for i := range t.Rank {
		if t.Box[i] < 1 || t.Box[i] > maxBox {
			return invalid("boxDim[%d] is %d, and must be 1 to %d", i, t.Box[i], maxBox)
		}
		if t.Steps[i] < 1 || t.Steps[i] > maxStep {
			return invalid("elementStrides[%d] is %d, and must be 1 to %d", i, t.Steps[i], maxStep)
		}
	}
	if t.Interleave != InterleaveNone {
		return nil
	}
	inner := t.Box[0] * uint32(ElementSize(t.DataType))
	if inner%16 != 0 {
		return invalid("boxDim[0] is %d, so the innermost side of the box is %d bytes, which must be a multiple of 16", t.Box[0], inner)
	}
	if span := SwizzleSpan(t.Swizzle); t.Swizzle != SwizzleNone && inner > span {
		return invalid("boxDim[0] is %d, so the innermost side of the box is %d bytes, more than the swizzle's %d", t.Box[0], inner, span)
	}
	return nil
}
