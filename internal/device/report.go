package device

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Stats counts what a device has at one moment.
type Stats struct {
	DriverStreams int
	HeldStreams   int // waiting for a host token
	PendingEvents int // recorded, and not yet seen to have been passed
	Modules       int // driver modules that the program has not closed
	Graphs        int
	Allocations   int
	Bytes         uint64 // of the allocations, as asked for
	CachedBytes   uint64 // freed, but not given back to the driver
	Registrations int
}

// Stats returns the device's counts.
func (d *Device) Stats() Stats {
	stats := Stats{
		HeldStreams:   d.held.Len(),
		Modules:       d.modules.InUse(),
		Graphs:        d.graphs.Len(),
		CachedBytes:   d.memory.CachedBytes(),
		Registrations: len(d.rt.registry.Pinned(d.memory)),
	}
	for _, ds := range d.pool.list() {
		stats.DriverStreams++
		ds.mu.Lock()
		stats.PendingEvents += len(ds.marks)
		ds.mu.Unlock()
	}
	for _, b := range d.programBlocks() {
		stats.Allocations++
		stats.Bytes += b.Bytes()
	}
	return stats
}

// programBlocks returns the live blocks, apart from tensor maps, largest first.
func (d *Device) programBlocks() []*Block {
	blocks := slices.DeleteFunc(d.memory.Blocks(), (*Block).Hidden)
	slices.SortFunc(blocks, func(a, b *Block) int { return cmp.Or(cmp.Compare(b.Bytes(), a.Bytes()), cmp.Compare(a.Ptr(), b.Ptr())) })
	return blocks
}

// reportLines is how many objects of one kind a report lists.
const reportLines = 20

// ReportBusy lists the streams that have unfinished work.
func (d *Device) ReportBusy(w io.Writer) {
	var lines []string
	for i, ds := range d.pool.list() {
		if !ds.busy.Load() || ds.quiet(0) {
			continue
		}
		line := fmt.Sprintf("stream %d is busy", i+1)
		if names := ds.kernelNames(); len(names) > 0 {
			line += "; kernels since it was last idle: " + strings.Join(names, ", ")
		}
		lines = append(lines, line)
	}
	d.report(w, lines)
	if n := d.held.Len(); n > 0 {
		d.report(w, []string{fmt.Sprintf("streams that hold work until a token completes: %d", n)})
	}
}

// ReportLeaks lists what the program has not given back.
func (d *Device) ReportLeaks(w io.Writer) {
	var blocks, ranges []string
	for _, b := range d.programBlocks() {
		blocks = append(blocks, fmt.Sprintf("leaked %d bytes of %s memory at %#x", b.Bytes(), kindNames[b.Kind()], b.Ptr()))
	}
	for _, s := range d.rt.registry.Pinned(d.memory) {
		ranges = append(ranges, fmt.Sprintf("%d bytes of host memory at %#x are still registered", s.Bytes, s.Start))
	}
	d.report(w, blocks)
	d.report(w, ranges)
}

func (d *Device) report(w io.Writer, lines []string) {
	if more := len(lines) - reportLines; more > 0 {
		lines = append(lines[:reportLines], fmt.Sprintf("and %d more", more))
	}
	for _, line := range lines {
		fmt.Fprintf(w, "  device %d: %s\n", d.ordinal, line)
	}
}
