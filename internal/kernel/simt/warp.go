package simt

import (
	"math"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/raw"
)

// Warp is 32 threads that are scheduled independently and executed together.
//
// Every live lane is either active, or on exactly one of the paths. Of the paths
// that can run, the one deepest in calls and then lowest in pc runs, until it
// reaches the pc of another: there the two merge, so lanes reconverge. A loop that
// polls gives way to the other paths, so a lock inside a warp makes progress.
// Between turns, lanes stay active only if they are all the live ones.
//
// Its methods are for the [Exec] of the running step, on the goroutine of its worker.
type Warp struct {
	// The fields up to pc are laid out as vector.Warp.
	access.Warp // with the registers of the running function
	worker      *worker
	block       *Block
	active      ir.Mask // the lanes of the running path
	live        ir.Mask // lanes that exist and have not exited
	fuel        int32   // backward branches left in this turn
	pc, stop    int32   // The running path stops once its pc reaches stop.
	fn          *Function

	paths []path

	polled    bool    // it has waited for another thread in this turn
	longTurns int32   // turns that have ended with the fuel spent
	stalled   ir.Mask // lanes that the running path's last instruction could not serve
	held      bool    // all its lanes are active, and wait at a barrier
	arrival   arrival
	votes     tally // of the barrier that released it last

	compiled compiledWarp

	index     int
	threads   ir.Mask // the lanes that have one
	launchID  uint64  // of the launch whose prologue it has run
	tid       [3][ir.WarpSize]uint32
	frame     *frame // of the running function
	frames    map[*Function]*frame
	stack     *stack // nil until the warp needs one
	waits     *warpWaits
	undefined *check.Undefined // nil unless some register may hold an undefined value
}

// frame is a warp's register file for one function.
type frame struct {
	fn        *Function
	registers raw.Registers
	inside    ir.Mask // lanes with an activation of the function
}

// path is a set of lanes that are at the same instruction.
type path struct {
	fn    *Function
	pc    int32
	depth int32
	lanes ir.Mask
	state pathState
	why   func(w *Warp, lane int) string // what stalled lanes wait for
	at    *Collective                    // where stalled lanes wait, if lanes elsewhere may join them
}

type pathState uint8

const (
	runnable  pathState = iota
	retrying            // stalled before this turn; may run
	stalled             // retrying in the next turn
	yielded             // runnable in the next turn
	atBarrier           // runnable when the barrier releases it
)

// Thread returns a lane's coordinates in its block.
func (w *Warp) Thread(lane int) driver.Dim {
	return driver.Dim{X: w.tid[0][lane], Y: w.tid[1][lane], Z: w.tid[2][lane]}
}

// Index is the warp's number in its block.
func (w *Warp) Index() int { return w.index }

// Block returns the warp's block.
func (w *Warp) Block() *Block { return w.block }

// Running returns the step that the active lanes are at.
func (w *Warp) Running() *Step { return &w.fn.Steps[w.pc] }

// RegisterFile returns the bytes of all the running function's registers.
func (w *Warp) RegisterFile() []byte { return w.Row(0, uint64(w.fn.RegisterBytes)) }

// Scratch returns room that a step may use until it ends.
func (w *Warp) Scratch() *Scratch { return &w.worker.room }

// start puts the lanes at the kernel's first instruction.
func (w *Warp) start() {
	entry := w.worker.kernel.Entry
	w.enter(entry)
	w.pc, w.active, w.live, w.longTurns = 0, w.threads, w.threads, 0
	if id := w.worker.launch.id; w.launchID == id {
		w.pc = entry.AfterPrologue
	} else {
		w.launchID = id
	}
	if w.waits != nil || w.undefined != nil {
		w.waits, w.undefined = nil, nil
	}
	if entry.UsesStack {
		w.resetStack()
	}
	if w.compiled.mode = interpreted; w.worker.compiled != nil {
		w.startCompiled(w.worker.compiled)
	}
}

// turn runs the warp until all its lanes wait, or its fuel is spent.
func (w *Warp) turn() {
	for i := range w.paths {
		switch p := &w.paths[i]; p.state {
		case stalled:
			p.state = retrying
		case yielded:
			p.state = runnable
		}
	}
	w.refuel()
	w.stop = math.MaxInt32
	w.finishTurn()
}

func (w *Warp) finishTurn() {
	for w.active != 0 || w.next() {
		w.block.cluster.progressed = true
		w.run()
		if w.active == w.live && (w.fuel > 0 || w.held) {
			return
		}
		if w.active != 0 {
			w.divert(w.active, w.pc, runnable)
		}
	}
}

// next finds active lanes that can advance, and reports whether the turn goes on.
func (w *Warp) next() bool {
	for {
		switch state, ok := w.pick(); {
		case !ok:
			return false
		case state == retrying:
			if w.retry() {
				return true
			}
		case w.fuel > 0:
			return true
		case !w.giveWay():
			return false
		}
	}
}

func (w *Warp) refuel() {
	w.fuel, w.polled = turnFuel, false
	if random := w.worker.random; random != nil {
		w.fuel = 1 + random.Int32N(turnFuel)>>random.IntN(10)
	}
}

// giveWay sets aside a path whose fuel is spent, and reports whether the warp's
// other paths may overtake it. They do only if it may be waiting for them, since
// that keeps them from reconverging with it.
func (w *Warp) giveWay() bool {
	w.longTurns++
	w.block.cluster.spent = true
	if w.polled {
		w.worker.polling = true
	} else {
		w.worker.computing = true
	}
	if !w.polled && w.longTurns%patientTurns != 0 {
		w.divert(w.active, w.pc, runnable)
		return false
	}
	w.divert(w.active, w.pc, yielded)
	w.refuel()
	return true
}

// pick makes the first path that can run the running one.
func (w *Warp) pick() (state pathState, ok bool) {
	best := -1
	for i := range w.paths {
		if p := &w.paths[i]; p.state <= retrying && (best < 0 || p.precedes(&w.paths[best])) {
			best = i
		}
	}
	if best < 0 {
		return 0, false
	}
	p := &w.paths[best]
	w.enter(p.fn)
	w.pc, w.active, w.stop, state = p.pc, p.lanes, math.MaxInt32, p.state
	w.stalled = 0
	w.removePath(best)
	for i := range w.paths {
		if p := &w.paths[i]; p.state <= retrying && p.fn == w.fn && p.pc > w.pc {
			w.stop = min(w.stop, p.pc)
		}
	}
	return state, true
}

func (p *path) precedes(q *path) bool {
	return p.depth > q.depth || p.depth == q.depth && p.pc < q.pc
}

func (w *Warp) removePath(i int) {
	last := len(w.paths) - 1
	if i != last {
		// A copy of the whole would wait for the stores that have just made it.
		p, q := &w.paths[i], &w.paths[last]
		p.fn, p.pc, p.depth, p.lanes, p.state, p.why, p.at = q.fn, q.pc, q.depth, q.lanes, q.state, q.why, q.at
	}
	w.paths = w.paths[:last]
}

// retry runs the instruction at which the active lanes stalled, and reports
// whether any got past it.
func (w *Warp) retry() bool {
	lanes := w.active
	w.step()
	return w.stalled != lanes
}

// run advances the running path to its stop.
func (w *Warp) run() {
	if e := w.worker.compiled; e != nil && w.fn.Kernel {
		w.runCompiled(e)
	}
	w.interpret()
}

// divert takes lanes off the running path, which then stops, and returns the path
// of the running function that they are now on.
func (w *Warp) divert(lanes ir.Mask, pc int32, state pathState) *path {
	w.active &^= lanes
	w.stop = 0
	var depth int32
	if !w.fn.Kernel {
		depth = int32(len(w.stack.calls[lanes.First()]))
	}
	for i := range w.paths {
		p := &w.paths[i]
		if p.pc != pc || p.fn != w.fn || (p.state == atBarrier) != (state == atBarrier) {
			continue
		}
		switch {
		case p.state == yielded: // If these could wake it, a turn might never end.
		case state == stalled && p.lanes&^w.stalled != 0:
			p.state = runnable // These may be what the earlier ones wait for.
		default:
			p.state = state
		}
		p.lanes |= lanes
		return p
	}
	w.paths = append(w.paths, path{})
	p := &w.paths[len(w.paths)-1]
	p.fn, p.pc, p.depth, p.lanes, p.state = w.fn, pc, depth, lanes, state
	return p
}

// Stall makes lanes try the running instruction again later. If their cluster
// gets stuck, why says what one of them waits for.
func (w *Warp) Stall(lanes ir.Mask, why func(w *Warp, lane int) string) {
	if lanes != 0 {
		w.stalled |= lanes
		w.divert(lanes, w.pc, stalled).why = why
	}
}

// poll notes that the running lanes have looked for another thread's signal in
// vain, so that a loop around it soon gives way.
func (w *Warp) poll() {
	w.polled = true
	w.fuel -= pollFuel
}

// Observe follows a read that may poll. If the instruction sees what it saw last time, the
// warp polls. After very many repeats that no longer costs fuel: either nothing is about to
// change, or the loop is not waiting at all.
func (w *Warp) Observe(a *access.Spec, host raw.Address, value uint64) {
	switch repeats := w.Repeats(a, host, value); {
	case repeats > eagerPolls:
		w.polled, w.worker.drowsy = true, true
	case repeats > 0:
		w.poll()
	}
}

// Sleep lets other threads run soon.
func (w *Warp) Sleep() {
	w.poll()
	w.worker.drowsy = true
}

// spend pays for a backward branch or a call.
func (w *Warp) spend() {
	if w.fuel--; w.fuel <= 0 {
		w.stop = 0
	}
}

// Exit ends the threads of some active lanes.
func (w *Warp) Exit(lanes ir.Mask) {
	w.active &^= lanes
	if w.live &^= lanes; w.active == 0 || w.arrival.lanes != 0 {
		w.stop = 0
	}
	if w.arrival.lanes != 0 {
		w.exitDuringBarrier(lanes)
	}
	if w.live == 0 {
		if w.block.attached {
			w.block.inFlight.Exit(w)
		}
		if w.fn.Steps[w.pc].FollowsWork {
			w.exitAfterWork(lanes.First())
		}
		w.block.retire()
	}
}

// Branch sends lanes to the running step's target.
func (w *Warp) Branch(m ir.Mask) { w.Jump(m, w.fn.Steps[w.pc].Target) }

// Jump sends some or all of the active lanes to another instruction.
func (w *Warp) Jump(lanes ir.Mask, target int32) {
	if target <= w.pc {
		w.spend()
	}
	if lanes == w.active {
		w.pc = target - 1
		return
	}
	stop := min(w.stop, target)
	w.divert(lanes, target, runnable)
	w.stop = stop
}
