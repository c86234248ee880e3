package driver

// TensorMap is an encoded CUtensorMap. Its content is private to the back end.
type TensorMap [128]byte

// TensorTiling holds the arguments of cuTensorMapEncodeTiled. Dimensions run
// from the innermost outwards, and the enumerations have the driver's values.
type TensorTiling struct {
	DataType uint32
	Rank     uint32
	Base     Ptr
	Dims     [5]uint64
	Strides  [4]uint64 // in bytes, of dimensions 1 and up
	Box      [5]uint32
	Steps    [5]uint32

	Interleave, Swizzle, L2Promotion, OutOfBoundsFill uint32
}
