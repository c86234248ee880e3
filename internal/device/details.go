package device

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/trace"
	"github.com/cuasync/cuasync/internal/trace/symbol"
)

// This file has what the trace says of each kind of work.

func launchDetails(k *Kernel, c *Config) []trace.Detail {
	details := append(make([]trace.Detail, 0, 6), trace.Text("grid", spell(c.Grid)), trace.Text("block", spell(c.Block)), trace.Text("source", k.source()))
	if c.Cluster != (driver.Dim{}) {
		details = append(details, trace.Text("cluster", spell(c.Cluster)))
	}
	if c.SharedBytes > 0 {
		details = append(details, trace.Number("shared bytes", uint64(c.SharedBytes)))
	}
	return details
}

// source is the kernel's place in the program that it was compiled from, if its PTX says.
func (k *Kernel) source() string {
	c := k.module.code
	if c == nil {
		return ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sources == nil {
		c.sources = map[string]string{}
		if m, err := ptx.Load([]byte(c.image), 10*c.dev.info.Major+c.dev.info.Minor); err == nil {
			for _, f := range m.Functions {
				c.sources[f.Name] = firstLine(m, f)
			}
		}
	}
	return c.sources[k.name]
}

func firstLine(m *ptx.Module, f *ptx.Function) string {
	for i := range f.Body {
		at := f.Body[i].Source
		if at.Caller != 0 {
			at = m.Callers[at.Caller-1]
		}
		if at.Line != 0 {
			return symbol.Source(m.Files[at.File], int(at.Line))
		}
	}
	return ""
}

// traceCopy describes the span that is open. Managed memory counts as the device's.
func (s *Stream) traceCopy(dst, src driver.Ptr, bytes, rows uint64) {
	if s.ds.open == nil {
		return
	}
	host := ""
	side := func(p driver.Ptr) string {
		switch at := s.dev.ctx.Locate(p); {
		case at.OnDevice:
			return "device"
		case !s.dev.pinned(p, at, bytes):
			host = "pageable"
		case host == "":
			host = "pinned"
		}
		return "host"
	}
	direction := side(src) + " to " + side(dst)
	s.ds.open.details = []trace.Detail{trace.Number("bytes", bytes*rows), trace.Text("direction", direction), trace.Text("host memory", host)}
}

func (s *Stream) traceFill(bytes uint64) {
	if s.ds.open != nil {
		s.ds.open.details = []trace.Detail{trace.Number("bytes", bytes)}
	}
}
