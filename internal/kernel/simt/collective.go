package simt

import (
	"fmt"
	"strings"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/raw"
)

// Collective is an instruction that the lanes named by a member mask execute
// together. From sm_70 on they may do so at different instructions, if those are
// spelled alike.
type Collective struct {
	Spelling string // empty if all members must be at this instruction
	Members  ir.Reg
	Operands CollectiveOperands
	Compute  func(w *Warp, group ir.Mask, o *CollectiveOperands)
}

// CollectiveOperands lists registers. Those that an instruction lacks are zero.
type CollectiveOperands struct {
	In  [3]ir.Slot
	Out [2]ir.Slot
}

// Aligned returns a step's function that waits until all live lanes have converged on it.
func Aligned(exec Exec) Exec {
	return func(w *Warp, m ir.Mask) {
		if m == w.live {
			exec(w, m)
		} else {
			w.Stall(m, whyUnaligned)
		}
	}
}

func whyUnaligned(*Warp, int) string {
	return "waits at an .aligned instruction, which the rest of its warp does not reach"
}

// Run runs the instruction once for each group of lanes with the same member mask, when all
// its live members have arrived.
func (c *Collective) Run(w *Warp, m ir.Mask) {
	masks := w.U32(c.Members)
	for m != 0 {
		members := ir.Mask(masks[m.First()])
		here := raw.LanesEqual(masks, m, uint32(members))
		m &^= here
		if here&^members != 0 {
			c.reportOutsider(w, here, members)
			members = here
		}
		if here == members&w.live {
			c.Compute(w, here, &c.Operands)
		} else if !c.runApart(w, here, members) {
			w.stalled |= here
			p := w.divert(here, w.pc, stalled)
			p.why, p.at = whyAtCollective, c
			continue
		}
		w.OrderLanes()
	}
}

// reportOutsider handles a mask that leaves out a lane that has it, which PTX leaves
// undefined. That is only a hazard where a whole warp shuffles one value, as every
// outcome is then the same.
func (c *Collective) reportOutsider(w *Warp, here, members ir.Mask) {
	const text = "bad member mask %#08x: it leaves out lane %d, which executes the instruction"
	lane := (here &^ members).First()
	uniform := func(values *[ir.WarpSize]uint32) bool { return raw.LanesEqual(values, here, values[lane]) == w.live }
	if !strings.HasPrefix(c.Spelling, "shfl") || !uniform(w.U32(c.Operands.In[0].Reg)) {
		w.Fail(lane, driver.ErrIllegalInstruction, text, uint32(members), lane)
	}
	if w.IsNews(check.HazardMask) {
		w.Warn(lane, text, uint32(members), lane)
	}
}

// runApart executes a collective whose other members wait at other instructions,
// if they all do. Their operands meet in the worker's exchange.
func (c *Collective) runApart(w *Warp, here, members ir.Mask) bool {
	home := w.fn
	defer w.enter(home)
	parts, found := []path{{fn: home, lanes: here, at: c}}, here
	for _, p := range w.paths {
		if p.at != nil && c.Spelling != "" && p.at.Spelling == c.Spelling && (p.state == stalled || p.state == retrying) {
			w.enter(p.fn)
			if p.lanes = raw.LanesEqual(w.U32(p.at.Members), p.lanes, uint32(members)); p.lanes != 0 {
				parts, found = append(parts, p), found|p.lanes
			}
		}
	}
	if found != members&w.live {
		return false
	}
	exchange, layout := w.worker.exchangeFor(&c.Operands)
	for _, p := range parts {
		w.enter(p.fn)
		copyOperands(exchange, layout.In[:], w, p.at.Operands.In[:], p.lanes)
	}
	c.Compute(exchange, found, layout)
	for _, p := range parts {
		w.enter(p.fn)
		copyOperands(w, p.at.Operands.Out[:], exchange, layout.Out[:], p.lanes)
		if p.lanes != here {
			w.withdraw(p.lanes)
			w.divert(p.lanes, p.pc+1, runnable)
		}
	}
	return true
}

// exchangeFor returns a warp that is nothing but registers, and operands in it of
// the same kinds as o.
func (wk *worker) exchangeFor(o *CollectiveOperands) (*Warp, *CollectiveOperands) {
	layout, next := *o, ir.Reg(0)
	for _, slots := range [][]ir.Slot{layout.In[:], layout.Out[:]} {
		for i := range slots {
			slots[i].Reg = next
			next += ir.WideRowBytes
		}
	}
	if wk.exchange == nil {
		wk.exchange = new(Warp)
		wk.exchange.Registers = raw.NewRegisters(uint32(next))
	}
	return wk.exchange, &layout
}

func copyOperands(to *Warp, targets []ir.Slot, from *Warp, sources []ir.Slot, lanes ir.Mask) {
	for i, source := range sources {
		if source.Bytes == 0 {
			continue
		}
		for lane := range lanes.Lanes() {
			to.Set(targets[i], lane, from.Get(source, lane))
		}
	}
}

// withdraw takes lanes off the path that they are all on.
func (w *Warp) withdraw(lanes ir.Mask) {
	for i := range w.paths {
		if w.paths[i].lanes &^= lanes; w.paths[i].lanes == 0 {
			w.removePath(i)
			return
		}
	}
}

func whyAtCollective(w *Warp, lane int) string {
	for _, p := range w.paths {
		if p.lanes.Has(lane) {
			masks := w.U32(p.at.Members)
			missing := ir.Mask(masks[lane]) & w.live &^ raw.LanesEqual(masks, p.lanes, masks[lane])
			return fmt.Sprintf("has a bad member mask %#08x: lane %d does not execute the instruction with the same mask", masks[lane], missing.First())
		}
	}
	return "waits for its warp"
}
