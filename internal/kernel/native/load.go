package native

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// load maps an object file's code and constants, which must refer to nothing else.
func (c *Code) load(object []byte) error {
	file, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		return err
	}
	symbols, err := file.Symbols()
	if err != nil {
		return err
	}
	image, starts, err := layOut(file)
	if err != nil {
		return err
	}
	for _, section := range file.Sections {
		if _, loaded := starts[elf.SectionIndex(section.Info)]; section.Type == elf.SHT_RELA && loaded { //nolint:misspell // ELF spells it so.
			if err := relocate(image, section, symbols, starts); err != nil {
				return err
			}
		}
	}
	run := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "run" })
	if run < 0 {
		return errors.New("it lacks the function")
	}
	memory, err := unix.Mmap(-1, 0, len(image), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return err
	}
	runtime.AddCleanup(c, unmap, memory)
	copy(memory, image)
	c.entry = addressOf(memory) + uintptr(starts[symbols[run].Section]+symbols[run].Value)
	return unix.Mprotect(memory, unix.PROT_READ|unix.PROT_EXEC)
}

// layOut puts the sections that belong in memory one after another.
func layOut(file *elf.File) (image []byte, starts map[elf.SectionIndex]uint64, err error) {
	starts = map[elf.SectionIndex]uint64{}
	for i, section := range file.Sections {
		if section.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		data, err := section.Data()
		if err != nil {
			return nil, nil, err
		}
		image = append(image, make([]byte, -uint64(len(image))%max(section.Addralign, 1))...)
		starts[elf.SectionIndex(i)], image = uint64(len(image)), append(image, data...)
	}
	return image, starts, nil
}

func relocate(image []byte, section *elf.Section, symbols []elf.Symbol, starts map[elf.SectionIndex]uint64) error {
	relocations := make([]elf.Rela64, section.Size/section.Entsize)
	if err := binary.Read(section.Open(), binary.LittleEndian, relocations); err != nil {
		return err
	}
	for _, r := range relocations {
		symbol, kind := symbols[elf.R_SYM64(r.Info)-1], elf.R_X86_64(elf.R_TYPE64(r.Info))
		start, defined := starts[symbol.Section]
		if !defined || kind != elf.R_X86_64_PC32 && kind != elf.R_X86_64_PLT32 {
			return fmt.Errorf("it refers to %q by %v", symbol.Name, kind)
		}
		place := starts[elf.SectionIndex(section.Info)] + r.Off
		binary.LittleEndian.PutUint32(image[place:], uint32(start+symbol.Value+uint64(r.Addend)-place))
	}
	return nil
}
