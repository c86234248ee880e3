package ptx

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/cuasync/cuasync/internal/driver"
)

// A cubin that is compiled with -lineinfo or -G carries its PTX, for debuggers.
// NVIDIA does not document this; the tests check it against ptxas and nvlink.
// Each source has a section whose name starts with ptxSection. Its lines end in
// NULs, and those that hold a comment or debugging data are left empty.
const ptxSection = ".nv_debug_ptx_txt"

// OpenCubin reads a cubin's headers.
func OpenCubin(image []byte) (*elf.File, error) {
	// ptxas puts its own release in e_version, which package elf rejects.
	const versionAt = 20
	if len(image) >= versionAt+4 {
		image = bytes.Clone(image)
		binary.LittleEndian.PutUint32(image[versionAt:], uint32(elf.EV_CURRENT))
	}
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return nil, fmt.Errorf("reading the cubin: %w", err)
	}
	return file, nil
}

// cubinArchitecture returns 90 for sm_90. CUDA 13 moved it within the flags.
func cubinArchitecture(image []byte, file *elf.File) int {
	const flagsAt, movedIn = 48, 8
	if file.ABIVersion >= movedIn {
		return int(image[flagsAt+1])
	}
	return int(image[flagsAt])
}

// runsOn reports whether a device runs the machine code of an architecture.
func runsOn(architecture, sm int) bool {
	return sm == anyDevice || architecture/10 == sm/10 && architecture <= sm
}

// cubinUnits returns the PTX that a cubin carries, if the device would run the cubin.
func cubinUnits(image []byte, sm int) ([]unit, error) {
	file, err := OpenCubin(image)
	switch {
	case err != nil:
		return nil, driver.ErrInvalidImage.Errorf("%w", err)
	case file.Machine != elf.EM_CUDA || file.Class != elf.ELFCLASS64:
		return nil, driver.ErrInvalidImage.Errorf("the image is an ELF file for %v, not a 64-bit cubin", file.Machine)
	}
	var units []unit
	var places map[string]sourceLines
	room := uint64(len(image)) // sections that overlap must not multiply the text
	for _, section := range file.Sections {
		if !strings.HasPrefix(section.Name, ptxSection) {
			continue
		}
		text, err := sectionData(section, room)
		if err != nil {
			return nil, driver.ErrInvalidImage.Errorf("damaged cubin: %s: %w", section.Name, err)
		}
		if room -= uint64(len(text)); places == nil {
			places = sourcePlaces(file, uint64(len(image)))
		}
		u := unit{bytes.ReplaceAll(text, []byte{0}, []byte{'\n'}), places[section.Name]}
		if line := u.lines.firstLost(u.text); line != 0 {
			return nil, driver.ErrNoBinaryForGPU.Errorf("the cubin's copy of its PTX lacks the instruction on line %d; "+
				"load the PTX itself, or give each .loc a line of its own", line)
		}
		units = append(units, u)
	}
	if units == nil {
		return nil, errMachineCode
	}
	if architecture := cubinArchitecture(image, file); !runsOn(architecture, sm) {
		return nil, driver.ErrNoBinaryForGPU.Errorf("the cubin is for sm_%d, but the device is sm_%d", architecture, sm)
	}
	return units, nil
}

// sectionData returns a copy of a section of at most limit bytes.
func sectionData(section *elf.Section, limit uint64) ([]byte, error) {
	if section == nil || section.Size > limit {
		return nil, io.ErrUnexpectedEOF
	}
	return section.Data()
}
