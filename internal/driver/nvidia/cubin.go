package nvidia

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// A cubin describes each kernel in a section named .nv.info.KERNEL. That is a
// list of records, each a format byte, an attribute byte and a 16-bit value.
// NVIDIA does not document them; the tests check these against what ptxas writes.
const (
	recordHeader = 4
	formatSized  = 4 // the value is the length of a payload that follows

	// Both payloads have the offset at byte 6 and the size at byte 8. The first
	// keeps the size in the upper 14 bits of a word; the second, which ptxas uses
	// when the parameters exceed 4 KiB, in the lower 16.
	attributeParam     = 0x17
	attributeWideParam = 0x45
	paramPayload       = 12
)

var errShortRecord = errors.New("a record is cut short")

// KernelParams returns the parameters of each kernel in PTX, a fatbin or a cubin.
func KernelParams(image []byte) (map[string][]driver.Param, error) {
	if ptx.IsCubin(image) {
		return cubinParams(image)
	}
	return ptx.KernelParams(image)
}

// cubinParams returns the parameters of each kernel in a cubin.
func cubinParams(image []byte) (map[string][]driver.Param, error) {
	file, err := ptx.OpenCubin(image)
	if err != nil {
		return nil, err
	}
	kernels := map[string][]driver.Param{}
	for _, section := range file.Sections {
		name, ok := strings.CutPrefix(section.Name, ".nv.info.")
		if !ok {
			continue
		}
		records, err := section.Data()
		if err == nil {
			kernels[name], err = recordParams(records)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the cubin's %s: %w", section.Name, err)
		}
	}
	return kernels, nil
}

func recordParams(records []byte) ([]driver.Param, error) {
	var params []driver.Param
	le := binary.LittleEndian
	for len(records) >= recordHeader {
		format, attribute, length := records[0], records[1], int(le.Uint16(records[2:]))
		records = records[recordHeader:]
		if format != formatSized {
			continue
		}
		isParam := attribute == attributeParam || attribute == attributeWideParam
		if length > len(records) || isParam && length < paramPayload {
			return nil, errShortRecord
		}
		if isParam {
			size := le.Uint32(records[8:]) >> 18
			if attribute == attributeWideParam {
				size = uint32(le.Uint16(records[8:]))
			}
			params = append(params, driver.Param{Offset: uint32(le.Uint16(records[6:])), Size: size})
		}
		records = records[length:]
	}
	slices.SortFunc(params, func(a, b driver.Param) int { return cmp.Compare(a.Offset, b.Offset) })
	return params, nil
}
