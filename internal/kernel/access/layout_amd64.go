package access

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/space"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

// This compiles only if package vector is right about the structures that its handlers work on:
// each index must be zero.
func _() {
	var (
		same [1]struct{}
		w    Warp
		b    Block
		c    Checker
		s    site
		r    backloggedRun
		vw   vector.Warp
		vb   vector.Block
		vwk  vector.Worker
		vs   vector.Site
		vr   vector.BackloggedRun
	)
	const checkerStart = unsafe.Offsetof(vwk.Args)
	_ = same[unsafe.Offsetof(w.Registers)^unsafe.Offsetof(vw.Registers)|(unsafe.Sizeof(w.Registers)^unsafe.Sizeof(vw.Registers))]
	_ = same[unsafe.Offsetof(b.Shared)^unsafe.Offsetof(vb.Shared)|(unsafe.Sizeof(b.Shared)^unsafe.Sizeof(vb.Shared))]
	_ = same[unsafe.Offsetof(b.Races)^unsafe.Offsetof(vb.Races)|(unsafe.Sizeof(b.Races)^unsafe.Sizeof(vb.Races))]
	_ = same[unsafe.Offsetof(c.args)^(unsafe.Offsetof(vwk.Args)-checkerStart)|(unsafe.Sizeof(c.args)^unsafe.Sizeof(vwk.Args))]
	_ = same[unsafe.Offsetof(c.sites)^(unsafe.Offsetof(vwk.Sites)-checkerStart)|(unsafe.Sizeof(c.sites)^unsafe.Sizeof(vwk.Sites))]
	_ = same[unsafe.Offsetof(c.backlogged)^(unsafe.Offsetof(vwk.Backlogged)-checkerStart)|(unsafe.Sizeof(c.backlogged)^unsafe.Sizeof(vwk.Backlogged))]
	_ = same[unsafe.Offsetof(c.backlog)^(unsafe.Offsetof(vwk.Backlog)-checkerStart)|(unsafe.Sizeof(c.backlog)^unsafe.Sizeof(vwk.Backlog))]
	_ = same[unsafe.Offsetof(s.start)^unsafe.Offsetof(vs.Start)|(unsafe.Sizeof(s.start)^unsafe.Sizeof(vs.Start))]
	_ = same[unsafe.Offsetof(s.room)^unsafe.Offsetof(vs.Room)|(unsafe.Sizeof(s.room)^unsafe.Sizeof(vs.Room))]
	_ = same[unsafe.Offsetof(s.origin)^unsafe.Offsetof(vs.Origin)|(unsafe.Sizeof(s.origin)^unsafe.Sizeof(vs.Origin))]
	_ = same[unsafe.Offsetof(s.space)^unsafe.Offsetof(vs.Space)|(unsafe.Sizeof(s.space)^unsafe.Sizeof(vs.Space))]
	_ = same[unsafe.Offsetof(s.use)^unsafe.Offsetof(vs.Use)|(unsafe.Sizeof(s.use)^unsafe.Sizeof(vs.Use))]
	_ = same[unsafe.Offsetof(s.written)^unsafe.Offsetof(vs.Written)|(unsafe.Sizeof(s.written)^unsafe.Sizeof(vs.Written))]
	_ = same[unsafe.Offsetof(s.run)^unsafe.Offsetof(vs.Run)|(unsafe.Sizeof(s.run)^unsafe.Sizeof(vs.Run))]
	_ = same[unsafe.Offsetof(s.fragments)^unsafe.Offsetof(vs.Fragments)|(unsafe.Sizeof(s.fragments)^unsafe.Sizeof(vs.Fragments))]
	_ = same[unsafe.Offsetof(s.counts)^unsafe.Offsetof(vs.Counts)|(unsafe.Sizeof(s.counts)^unsafe.Sizeof(vs.Counts))]
	_ = same[unsafe.Offsetof(r.site)^unsafe.Offsetof(vr.Site)|(unsafe.Sizeof(r.site)^unsafe.Sizeof(vr.Site))]
	_ = same[unsafe.Offsetof(r.Range)^unsafe.Offsetof(vr.Run)]
	_ = same[unsafe.Offsetof(s.run.End)^unsafe.Offsetof(vs.Run.End)]
	_ = same[maxFragments^vector.MaxFragments]
	_ = same[space.Shared^vector.SpaceShared]
	_ = same[Write^vector.UseWrite]
	_ = same[Update^vector.UseUpdate]
}
