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

	ptxEntry = 1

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

// fatbinText returns the PTX for the newest architecture that sm can run.
func fatbinText(image []byte, sm int) ([]byte, error) {
	var header fatbinHeader
	_, err := binary.Decode(image, binary.LittleEndian, &header)
	entries, _, ok := split(image, fatbinHeaderSize, uint64(header.HeaderSize), header.Size)
	if err != nil || !ok {
		return nil, damaged("its header does not agree with its length of %d bytes", len(image))
	}
	var best entryHeader
	var bestPayload []byte
	tooNew := uint32(0)
	for n := 1; len(entries) > 0; n++ {
		var entry entryHeader
		_, err := binary.Decode(entries, binary.LittleEndian, &entry)
		payload, rest, ok := split(entries, entryHeaderSize, uint64(entry.HeaderSize), entry.Size)
		switch {
		case err != nil || !ok:
			return nil, damaged("entry %d does not fit in it", n)
		case entry.Kind != ptxEntry:
		case int(entry.SM) > sm:
			tooNew = entry.SM
		case entry.SM >= best.SM:
			best, bestPayload = entry, payload
		}
		entries = rest
	}
	switch {
	case best.Kind == ptxEntry:
		return best.text(bestPayload)
	case tooNew != 0:
		return nil, driver.ErrNoBinaryForGPU.Errorf("the fatbin's PTX targets sm_%d, but the device is sm_%d", tooNew, sm)
	}
	return nil, errMachineCode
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
