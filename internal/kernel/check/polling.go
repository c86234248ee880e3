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

	kernel         bool
	tested, inLoop []bool // by instruction
}

// FindPolling analyses a function, in time proportional to its size.
func FindPolling(f *ptx.Function) *Polling {
	p := &Polling{kernel: f.Kernel, tested: findTested(f), inLoop: findLoops(f.Body)}
	for i := range f.Body {
		in := &f.Body[i]
		p.Fenced = p.Fenced || in.Opcode == "call" || (in.Opcode == "fence" || in.Opcode == "membar") && !has(in, "proxy", "mbarrier_init")
	}
	return p
}

// Tested reports whether the result of the ith instruction may decide what its
// thread does next.
func (p *Polling) Tested(i int) bool { return p.tested[i] }

// Polls reports whether the ith instruction, a read, may receive a signal: its
// result is tested, and it is either repeated or has a fence to go with it. A device
// function's caller may supply either.
func (p *Polling) Polls(i int) bool { return p.tested[i] && (p.inLoop[i] || p.Fenced || !p.kernel) }

// findTested walks back from whatever steers a thread to the instructions that feed it.
func findTested(f *ptx.Function) []bool {
	// Shared and generic memory count as one more register.
	memory := int32(len(f.Registers))
	writers, steers := make([][]int32, memory+1), make([]bool, memory+1)
	var pending []int32
	mark := func(register int32) {
		if register != ptx.NoGuard && !steers[register] {
			steers[register], pending = true, append(pending, register)
		}
	}
	for _, result := range f.Results {
		if result.Space == ptx.Reg {
			mark(result.Register)
		}
	}
	for i := range f.Body {
		in := &f.Body[i]
		results, sources := split(in)
		eachRegister(results, func(register int32) { writers[register] = append(writers[register], int32(i)) })
		if len(results) == 0 || addressOf(in) != nil {
			mark(in.Guard)
		}
		switch stores := in.Opcode == "st"; {
		case in.Opcode == "brx", in.Opcode == "call", stores && isPrivate(in), in.Opcode == "bar", in.Opcode == "barrier":
			eachRegister(sources, mark)
		case stores && !has(in, "global"):
			writers[memory] = append(writers[memory], int32(i))
		}
	}
	tested := make([]bool, len(f.Body))
	for len(pending) > 0 {
		register := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for _, i := range writers[register] {
			if tested[i] {
				continue
			}
			in := &f.Body[i]
			tested[i] = true
			_, sources := split(in)
			eachRegister(sources, mark)
			mark(in.Guard)
			if in.Opcode == "ld" && !isPrivate(in) && !has(in, "global", "const") {
				mark(memory)
			}
		}
	}
	return tested
}

// findLoops marks the instructions between a label and a later mention of it, which
// include those of every loop.
func findLoops(body []ptx.Instruction) []bool {
	inLoop, start := make([]bool, len(body)), int32(len(body))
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
		inLoop[i] = int(start) <= i
	}
	return inLoop
}
