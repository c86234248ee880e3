package ptx

import (
	"debug/elf"
	"encoding/binary"
	"unsafe"
)

// A fatbin wrapper, which nvcc puts in host programs, is this magic number, a
// version and a pointer to the fatbin.
const wrapperMagic = "\xb1\x43\x62\x46"

// maxImageBytes keeps a damaged header from claiming the whole address space.
const maxImageBytes = 1 << 34

// ImageAt returns the image that starts at p, for C callers that pass no length.
// It takes PTX text up to its NUL, and a fatbin or cubin as far as its headers
// say, and follows a fatbin wrapper's pointer. The result is not a copy.
func ImageAt(p unsafe.Pointer) []byte { return ImageWithin(p, maxImageBytes) }

// ImageWithin is ImageAt for a caller that knows how many bytes there are at most. Text then
// needs no NUL.
func ImageWithin(p unsafe.Pointer, limit uint64) []byte {
	if p != nil && startsWith(p, wrapperMagic) {
		p, limit = *(*unsafe.Pointer)(unsafe.Add(p, 8)), maxImageBytes
	}
	image := unwrappedImage(p, limit)
	return image[:min(uint64(len(image)), limit)]
}

func unwrappedImage(p unsafe.Pointer, limit uint64) []byte {
	switch {
	case p == nil:
		return nil
	case startsWith(p, fatbinMagic):
		header := read[fatbinHeader](p)
		return view(p, uint64(header.HeaderSize)+header.Size, fatbinHeaderSize)
	case startsWith(p, elf.ELFMAG+"\x02"): // 64-bit; the tables come last
		h := read[elf.Header64](p)
		sections := h.Shoff + uint64(h.Shnum)*uint64(h.Shentsize)
		segments := h.Phoff + uint64(h.Phnum)*uint64(h.Phentsize)
		return view(p, max(sections, segments), uint64(unsafe.Sizeof(h)))
	}
	n := 0
	for n <= MaxTextBytes && uint64(n) < limit && *(*byte)(unsafe.Add(p, n)) != 0 {
		n++
	}
	return unsafe.Slice((*byte)(p), n)
}

// startsWith stops at the first difference, so it never reads past a short text.
func startsWith(p unsafe.Pointer, magic string) bool {
	for i := range len(magic) {
		if *(*byte)(unsafe.Add(p, i)) != magic[i] {
			return false
		}
	}
	return true
}

func read[T fatbinHeader | elf.Header64](p unsafe.Pointer) (header T) {
	// The slice is as long as the header, so this cannot fail.
	_, _ = binary.Decode(unsafe.Slice((*byte)(p), binary.Size(header)), binary.LittleEndian, &header)
	return header
}

// view returns only the header if size is absurd, for the loader to refuse.
func view(p unsafe.Pointer, size, header uint64) []byte {
	if size < header || size > maxImageBytes {
		size = header
	}
	return unsafe.Slice((*byte)(p), size)
}
