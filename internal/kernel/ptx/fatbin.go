package ptx

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/cuasync/cuasync/internal/driver"
)

// NVIDIA does not document the fatbin format. These layouts are those that
// fatbinary 12.9 writes, and the tests check them against it.
const fatbinMagic = "\x50\xed\x55\xba"

type fatbinHeader struct {
	Magic      uint32
	Version    uint16
	HeaderSize uint16
	Size       uint64 // of the entries that follow
}

type entryHeader struct {
	Kind           uint16
	_              uint16
	HeaderSize     uint32
	Size           uint64 // of the payload that follows, with padding
	CompressedSize uint32
	_              uint32
	Minor, Major   uint16 // the PTX version
	SM             uint32
	_              [8]byte
	Flags          uint64
	_              uint64
	TextSize       uint64 // if compressed
}

const (
	fatbinHeaderSize = 16
	entryHeaderSize  = 64

	ptxEntry   = 1
	cubinEntry = 2
	inputEntry = 0x6c6b // of the emulator's own: an input of a link

	lz4Flag  = 0x2000
	zstdFlag = 0x8000
)

func damaged(format string, args ...any) error {
	return driver.ErrInvalidImage.Errorf("damaged fatbin: "+format, args...)
}

// split cuts a header and its payload from the front of data.
func split(data []byte, least int, headerSize, size uint64) (payload, rest []byte, ok bool) {
	if have := uint64(len(data)); headerSize < uint64(least) || headerSize > have || size > have-headerSize {
		return nil, nil, false
	}
	return data[headerSize:][:size], data[headerSize+size:], true
}

// entry is one image in a fatbin.
type entry struct {
	entryHeader
	payload []byte
}

func entriesOf(image []byte) (entries []entry, err error) {
	var header fatbinHeader
	_, err = binary.Decode(image, binary.LittleEndian, &header)
	rest, _, ok := split(image, fatbinHeaderSize, uint64(header.HeaderSize), header.Size)
	if err != nil || !ok {
		return nil, damaged("its header does not agree with its length of %d bytes", len(image))
	}
	for len(rest) > 0 {
		var e entry
		_, err := binary.Decode(rest, binary.LittleEndian, &e.entryHeader)
		if e.payload, rest, ok = split(rest, entryHeaderSize, uint64(e.HeaderSize), e.Size); err != nil || !ok {
			return nil, damaged("entry %d does not fit in it", len(entries)+1)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// fatbinUnits returns the PTX for the newest architecture that sm can run; failing
// that, the PTX that the newest cubin for sm carries.
func fatbinUnits(image []byte, sm int) ([]unit, error) {
	entries, err := entriesOf(image)
	if err != nil {
		return nil, err
	}
	var text, cubin entry
	tooNew := uint32(0)
	for _, e := range entries {
		switch {
		case e.Kind == cubinEntry && runsOn(int(e.SM), sm) && e.SM >= cubin.SM:
			cubin = e
		case e.Kind != ptxEntry:
		case int(e.SM) > sm:
			tooNew = e.SM
		case e.SM >= text.SM:
			text = e
		}
	}
	switch {
	case text.Kind == ptxEntry:
		data, err := text.text(text.payload)
		return []unit{{text: data}}, err
	case cubin.Kind == cubinEntry:
		data, err := cubin.decompress(cubin.payload)
		if err != nil {
			return nil, err
		}
		return cubinUnits(data, sm)
	case tooNew != 0:
		return nil, driver.ErrNoBinaryForGPU.Errorf("the fatbin's PTX targets sm_%d, but the device is sm_%d", tooNew, sm)
	}
	return nil, errMachineCode
}

// Combine packs the inputs of a link into one image, which [Load] links. It is a
// fatbin, so that [ImageAt] finds its end, but no NVIDIA driver can load it.
func Combine(images [][]byte) []byte {
	// Both headers have a fixed size, so appending them cannot fail.
	le, out := binary.LittleEndian, make([]byte, fatbinHeaderSize)
	for _, image := range images {
		for _, input := range inputsOf(image) {
			out, _ = binary.Append(out, le, entryHeader{Kind: inputEntry, HeaderSize: entryHeaderSize, Size: uint64(len(input))})
			out = append(out, input...)
		}
	}
	_, _ = binary.Encode(out, le, fatbinHeader{le.Uint32([]byte(fatbinMagic)), 1, fatbinHeaderSize, uint64(len(out) - fatbinHeaderSize)})
	return out
}

// inputsOf undoes Combine. Any other image is its own only input.
func inputsOf(image []byte) (inputs [][]byte) {
	if bytes.HasPrefix(image, []byte(fatbinMagic)) {
		entries, _ := entriesOf(image) // fatbinUnits reports the damage
		for _, e := range entries {
			if e.Kind == inputEntry {
				inputs = append(inputs, e.payload)
			}
		}
	}
	if inputs == nil {
		return [][]byte{image}
	}
	return inputs
}

// text returns an entry's PTX. fatbinary blanks the first line, taking it for a
// comment, so a version that stood there has to be put back.
func (e *entryHeader) text(payload []byte) ([]byte, error) {
	text, err := e.decompress(payload)
	if err == nil && !bytes.Contains(text, []byte(".version")) {
		text = append(fmt.Appendf(nil, ".version %d.%d ", e.Major, e.Minor), text...)
	}
	return text, err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(MaxTextBytes))
})

func (e *entryHeader) decompress(payload []byte) ([]byte, error) {
	switch {
	case e.Flags&(lz4Flag|zstdFlag) == 0:
		return payload, nil
	case e.TextSize > MaxTextBytes:
		return nil, driver.ErrInvalidImage.Errorf("the fatbin's PTX takes %d bytes, more than the limit of %d MiB", e.TextSize, MaxTextBytes>>20)
	case uint64(e.CompressedSize) > e.Size:
		return nil, damaged("its compressed PTX does not fit in its entry")
	}
	text, err := e.expand(payload[:e.CompressedSize])
	if err == nil && uint64(len(text)) != e.TextSize {
		err = fmt.Errorf("got %d bytes instead of %d", len(text), e.TextSize)
	}
	if err != nil {
		return nil, damaged("decompressing its PTX: %w", err)
	}
	return text, nil
}

func (e *entryHeader) expand(compressed []byte) ([]byte, error) {
	text := make([]byte, e.TextSize)
	if e.Flags&lz4Flag != 0 {
		n, err := lz4.UncompressBlock(compressed, text)
		return text[:n], err
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(compressed, text[:0])
}
