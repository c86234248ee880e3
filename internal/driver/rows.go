package driver

// Rows describes a two-dimensional copy: Count rows of Bytes bytes each. A pitch is
// the distance in bytes from the start of one row to that of the next, and matters
// only if there are several.
type Rows struct {
	Dst, Src           Ptr
	DstPitch, SrcPitch uint64
	Bytes, Count       uint64
}

// At returns where row i starts on each side.
func (r *Rows) At(i uint64) (dst, src Ptr) {
	return r.Dst + Ptr(i*r.DstPitch), r.Src + Ptr(i*r.SrcPitch)
}
