package ptx

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"path"
	"slices"
	"sort"
)

// The PTX in a cubin has lost its ".loc" lines. Two DWARF line tables give them
// back: one maps the machine code to the source, and the other maps it to the PTX.
// Whatever is missing or damaged is left out.

// sourceLine is a line of the source that PTX was compiled from.
type sourceLine struct {
	path string
	line int32
}

// sourceLines has an entry for each line of a PTX text that became machine code. Its
// line is zero if the source is unknown.
type sourceLines map[int32]sourceLine

// lineRow says where the machine code from an address on came from. The line of a
// row that ends a function is zero.
type lineRow struct {
	address uint64
	sourceLine
}

// sourcePlaces returns the sourceLines of each section of PTX.
func sourcePlaces(file *elf.File, limit uint64) map[string]sourceLines {
	places := map[string]sourceLines{}
	source := lineRows(file, ".debug_line", limit)
	for _, row := range lineRows(file, ".nv_debug_line_sass", limit) {
		if row.line == 0 {
			continue
		}
		section := cmp.Or(row.path, ptxSection) // only a relocatable cubin names it
		if section = path.Base(section); places[section] == nil {
			places[section] = sourceLines{}
		}
		place := places[section][row.line]
		if after := sort.Search(len(source), func(i int) bool { return source[i].address > row.address }); after > 0 && place.line == 0 {
			place = source[after-1].sourceLine
		}
		places[section][row.line] = place
	}
	return places
}

// lineRows returns the rows of all the line tables in a section, by address.
func lineRows(file *elf.File, name string, limit uint64) (rows []lineRow) {
	tables, _ := sectionData(file.Section(name), limit)
	relocations, _ := sectionData(file.Section(".rela"+name), limit) //nolint:misspell // ELF spells it so
	le := binary.LittleEndian
	// Every function starts at address zero. Its symbol's number sets it apart.
	for entry := range slices.Chunk(relocations, binary.Size(elf.Rela64{})) {
		var r elf.Rela64
		if _, err := binary.Decode(entry, le, &r); err == nil && len(tables) >= 8 && r.Off <= uint64(len(tables)-8) {
			le.PutUint64(tables[r.Off:], uint64(elf.R_SYM64(r.Info))<<32+uint64(r.Addend))
		}
	}
	for len(tables) >= 4 {
		size := min(4+uint64(le.Uint32(tables)), uint64(len(tables)))
		rows, tables = appendRows(rows, tables[:size]), tables[size:]
	}
	slices.SortStableFunc(rows, func(a, b lineRow) int { return cmp.Compare(a.address, b.address) })
	return rows
}

// Package dwarf reaches a line table through a compilation unit, which a cubin may
// lack. This one has a single attribute, which points at the start of the table.
var (
	unitAbbreviation = []byte{1, byte(dwarf.TagCompileUnit), 0, byte(dwarf.AttrStmtList), 6, 0, 0, 0}
	unitInfo         = []byte{12, 0, 0, 0, 2, 0, 0, 0, 0, 0, 8, 1, 0, 0, 0, 0}
)

func appendRows(rows []lineRow, table []byte) (all []lineRow) {
	all = rows
	defer func() { _ = recover() }() // package dwarf says that damaged input may make it panic
	data, err := dwarf.New(unitAbbreviation, nil, nil, unitInfo, table, nil, nil, nil)
	if err != nil {
		return all
	}
	unit, err := data.Reader().Next()
	if err != nil {
		return all
	}
	reader, err := data.LineReader(unit)
	for entry := new(dwarf.LineEntry); err == nil && reader.Next(entry) == nil; {
		row := lineRow{address: entry.Address}
		if !entry.EndSequence {
			row.line = int32(entry.Line)
		}
		if entry.File != nil {
			row.path = entry.File.Name
		}
		all = append(all, row)
	}
	return all
}

// firstLost returns the first line of a text that became machine code and yet is empty,
// or zero. ptxas empties a line that starts with ".loc", whatever else it holds.
func (lines sourceLines) firstLost(text []byte) int32 {
	number := int32(0)
	for line := range bytes.Lines(text) {
		number++
		if _, compiled := lines[number]; compiled && len(line) == len("\n") {
			return number
		}
	}
	return 0
}

// locate gives a module's instructions their places in the source.
func (lines sourceLines) locate(m *Module) {
	if len(lines) == 0 {
		return
	}
	numbers := map[string]int32{}
	for _, f := range m.Functions {
		for i := range f.Body {
			place := lines[f.Body[i].Pos.Line]
			if place.line == 0 {
				continue
			}
			if numbers[place.path] == 0 {
				numbers[place.path] = int32(len(numbers) + 1)
				m.Files[numbers[place.path]] = place.path
			}
			f.Body[i].Source = Location{File: numbers[place.path], Line: place.line}
		}
	}
}
