package access

// A checker stops recording an instruction's footprint after maxFragments separate
// runs of less than fragmentBytes, which is what a gather or a long stride leaves.
const (
	fragmentBytes = 32
	maxFragments  = 1 << 13
)

// A site counts privately once it has added countAfter times to a region of at most
// maxCountedBytes.
const (
	countAfter      = 64
	maxCountedBytes = 64 << 10
)

const (
	// maxMarkedRegions is how many regions' marks a checker holds before it empties them.
	maxMarkedRegions = 1024
	// maxOtherRegions is how many regions a site remembers besides its own.
	maxOtherRegions = 64
)
