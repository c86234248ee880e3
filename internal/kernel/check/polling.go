package check

import "github.com/cuasync/cuasync/internal/kernel/ptx"

// Polling tells the volatile and atomic reads that may wait for another thread from
// those that only fetch data. Only the first kind can order two threads, so only it
// excuses what would otherwise be a race.
//
// The analysis ignores the order of instructions, and takes a read to poll when in
// doubt. That can hide a race, but never invents one.
type Polling struct {
	// Fenced is set if the function has a fence, or calls something that may.
	Fenced bool

	kernel bool
	// By instruction. A result that is tested may decide whether anything runs; one that
	// steers may do more than skip a stretch of code that steers nothing itself.
	tested, steers []bool
	loopStart      []int32
}

// FindPolling analyses a function, in time proportional to its size.
func FindPolling(f *ptx.Function) *Polling {
	p := &Polling{kernel: f.Kernel, tested: traceBack(f, true), steers: traceBack(f, false), loopStart: loopStarts(f.Body)}
	for i := range f.Body {
		in := &f.Body[i]
		p.Fenced = p.Fenced || in.Opcode == "call" || (in.Opcode == "fence" || in.Opcode == "membar") && !has(in, "proxy", "mbarrier_init")
	}
	return p
}

// Tested reports whether the result of the ith instruction may decide what its
// thread does next.
func (p *Polling) Tested(i int) bool { return p.tested[i] }

// Polls reports whether the ith instruction, a read, may receive a signal: it may decide
// whether a loop around it goes on, or it is tested and has a fence to go with it. A
// device function's caller may supply the loop or the fence.
func (p *Polling) Polls(i int) bool {
	return p.steers[i] && int(p.loopStart[i]) <= i || p.tested[i] && (p.Fenced || !p.kernel)
}

const none = -1

// flowGraph says what each instruction depends on.
type flowGraph struct {
	// writers lists the instructions that write each register. Shared and generic
	// memory count as one more register, the last.
	writers [][]int32
	// skippedBy is the innermost branch that may skip each instruction, or none.
	skippedBy []int32
	// roots are the instructions that steer a thread, or whose effect is not followed.
	roots []int32
}

func newFlowGraph(f *ptx.Function, anyTest bool) *flowGraph {
	g := &flowGraph{writers: make([][]int32, len(f.Registers)+1), skippedBy: make([]int32, len(f.Body))}
	target := func(branch int32) int32 { return f.Body[branch].Operands[0].Index }
	innermost := int32(none)
	for i := range int32(len(f.Body)) {
		for innermost != none && target(innermost) <= i {
			innermost = g.skippedBy[innermost]
		}
		g.skippedBy[i] = innermost
		in := &f.Body[i]
		results, _ := split(in)
		eachRegister(results, func(register int32) { g.writers[register] = append(g.writers[register], i) })
		switch stores := in.Opcode == "st"; {
		case !anyTest && skipsTo(in) > i && (innermost == none || target(i) <= target(innermost)):
			innermost = i
		case isControl(in), stores && isPrivate(in):
			g.roots = append(g.roots, i)
		case stores && !has(in, "global"):
			g.writers[len(f.Registers)] = append(g.writers[len(f.Registers)], i)
		}
	}
	return g
}

// traceBack marks the instructions that feed whatever steers a thread. With anyTest,
// every branch and every guard of an access to memory counts as steering.
func traceBack(f *ptx.Function, anyTest bool) []bool {
	g := newFlowGraph(f, anyTest)
	pending := g.roots
	need := func(register int32) {
		if register != ptx.NoGuard {
			pending, g.writers[register] = append(pending, g.writers[register]...), nil
		}
	}
	for _, result := range f.Results {
		if result.Space == ptx.Reg {
			need(result.Register)
		}
	}
	for i := range f.Body {
		if in := &f.Body[i]; anyTest && addressOf(in) != nil {
			need(in.Guard)
		}
	}
	marked := make([]bool, len(f.Body))
	for len(pending) > 0 {
		i := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; i == none || marked[i] {
			continue
		}
		in := &f.Body[i]
		marked[i], pending = true, append(pending, g.skippedBy[i])
		_, sources := split(in)
		eachRegister(sources, need)
		need(in.Guard)
		if in.Opcode == "ld" && !isPrivate(in) && !has(in, "global", "const") {
			need(int32(len(f.Registers)))
		}
	}
	return marked
}

// loopStarts returns, for each instruction, the first label that it or a later one mentions. For
// an instruction in a loop, that is not after it.
func loopStarts(body []ptx.Instruction) []int32 {
	starts, start := make([]int32, len(body)), int32(len(body))
	var look func(operands []ptx.Operand)
	look = func(operands []ptx.Operand) {
		for i := range operands {
			if operands[i].Kind == ptx.LabelOperand {
				start = min(start, operands[i].Index)
			}
			look(operands[i].Elements)
		}
	}
	for i := len(body) - 1; i >= 0; i-- {
		look(body[i].Operands)
		starts[i] = start
	}
	return starts
}
