package symbol

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"strings"
)

// mapping is a line of /proc/self/maps.
type mapping struct {
	start, end, offset uint64
	identity           string // the file's device and inode
	path               string // empty if no file is mapped
}

func mappings() (all []mapping) {
	text, _ := os.ReadFile("/proc/self/maps") // Without it, tasks are named by address.
	for line := range strings.Lines(string(text)) {
		var m mapping
		var permissions, device, inode string
		if _, err := fmt.Sscanf(line, "%x-%x %s %x %s %s", &m.start, &m.end, &permissions, &m.offset, &device, &inode); err != nil {
			continue
		}
		if at := strings.IndexByte(line, '/'); at >= 0 {
			m.identity, m.path = device+" "+inode, strings.TrimSuffix(line[at:], "\n")
		}
		all = append(all, m)
	}
	return all
}

// object is an ELF file, or one that a JIT has loaded.
type object struct {
	file    *elf.File
	symbols []elf.Symbol
	lines   *dwarf.Data // nil if there are none
}

func newObject(file *elf.File) *object {
	o := &object{file: file}
	var err error
	if o.symbols, err = file.Symbols(); err != nil {
		o.symbols, _ = file.DynamicSymbols()
	}
	o.lines, _ = file.DWARF()
	return o
}

// fileObject returns nil for a file that cannot be read.
func fileObject(m mapping) *object {
	key := m.identity + m.path
	o, ok := objects[key]
	if ok {
		return o
	}
	// A program can still be read through this link after its file has been deleted.
	const program = "/proc/self/exe"
	path := m.path
	if target, _ := os.Readlink(program); target == path {
		path = program
	}
	if file, err := elf.Open(path); err == nil {
		o = newObject(file)
	}
	objects[key] = o
	return o
}

// addressOf returns the address that the linker gave to an offset in the file.
func (o *object) addressOf(offset uint64) uint64 {
	for _, p := range o.file.Progs {
		if p.Type == elf.PT_LOAD && offset-p.Off < p.Filesz {
			return offset - p.Off + p.Vaddr
		}
	}
	return 0
}

// describe finds the function at an address. In an object that was never linked, symbols
// and line tables count from the start of their section.
func (o *object) describe(address uint64) (Function, bool) {
	for _, s := range o.symbols {
		if elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Section == elf.SHN_UNDEF || int(s.Section) >= len(o.file.Sections) {
			continue
		}
		pc := address
		if o.file.Type == elf.ET_REL {
			pc -= o.file.Sections[s.Section].Addr
		}
		if pc-s.Value < s.Size {
			return Function{s.Name, o.source(pc)}, true
		}
	}
	return Function{}, false
}

func (o *object) source(pc uint64) string {
	if o.lines == nil {
		return ""
	}
	unit, err := o.lines.Reader().SeekPC(pc)
	if err != nil {
		return ""
	}
	table, _ := o.lines.LineReader(unit)
	var entry dwarf.LineEntry
	for table != nil && table.Next(&entry) == nil {
		// The first row at a function's address is for its declaration.
		if entry.Address == pc && !entry.EndSequence && entry.File != nil {
			return Source(entry.File.Name, entry.Line)
		}
	}
	return ""
}
