package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// Retries tells the loops that test an mbarrier until it completes from those that also end
// without that: by a count, by a clock, or by a signal in global memory.
//
// It follows a thread from a failed test, and lets every later test fail too. A branch that one
// of those three decides will go each way in time, so one way out of the loop is enough. At any
// other branch both ways must lead out. A trap is no way out, since the kernel fails there too.
// In doubt a loop is taken to be endless, so that a deadlock is reported and does not hang.
type Retries struct {
	f        *ptx.Function
	earliest []int32           // the first instruction that each may lead back to
	copiedTo map[int32][]int32 // by register, the registers that a mov copies it to
}

// FindRetries prepares the analysis of a function, in time proportional to its size.
func FindRetries(f *ptx.Function) *Retries {
	r := &Retries{f: f, earliest: loopStarts(f.Body), copiedTo: map[int32][]int32{}}
	for i, start := range r.earliest {
		if int(start) < i {
			r.earliest[i] = min(start, r.earliest[start])
		}
		if in := &f.Body[i]; in.Opcode == "mov" && len(in.Operands) == 2 && isRegister(in.Operands[0]) && isRegister(in.Operands[1]) {
			r.copiedTo[in.Operands[1].Index] = append(r.copiedTo[in.Operands[1].Index], in.Operands[0].Index)
		}
	}
	return r
}

// The search from one test is cut off after this many instructions, and a path after this many backward branches.
const (
	searchedInstructions = 1024
	searchedLaps         = 6
)

// GivesUp reports whether a thread is known to stop repeating the ith instruction, a test of an
// mbarrier, even if that never succeeds. A device function's caller may repeat it for ever.
func (r *Retries) GivesUp(i int) bool {
	s := search{Retries: r, test: int32(i), budget: searchedInstructions}
	return r.f.Kernel && s.leaves(s.test, knowledge{}, searchedLaps)
}

// fact is what is known of a value: one of the constants below, or else the value, if it is small.
type fact int8

const (
	unknown  fact = -1
	changing fact = -2 // It comes from a count, a clock or a signal.
)

// knowledge has the facts about registers, on one path.
type knowledge map[int32]fact

func (k knowledge) ofRegister(register int32, negated bool) fact {
	f, ok := k[register]
	switch {
	case !ok:
		return unknown
	case negated && f >= 0:
		return truth(f == 0)
	}
	return f
}

func (k knowledge) of(op ptx.Operand) fact {
	switch {
	case isRegister(op):
		return k.ofRegister(op.Index, op.Not)
	case op.Kind == ptx.IntegerOperand && op.Value < 128:
		return fact(op.Value)
	case op.Kind == ptx.SpecialOperand && (strings.HasPrefix(op.Name, "%clock") || strings.HasPrefix(op.Name, "%globaltimer")):
		return changing
	}
	return unknown
}

func truth(holds bool) fact {
	if holds {
		return 1
	}
	return 0
}

func isRegister(op ptx.Operand) bool { return op.Kind == ptx.RegisterOperand }

type search struct {
	*Retries
	test   int32
	budget int
}

// leaves reports whether a thread at pc is sure to get beyond the loops around the test.
func (s *search) leaves(pc int32, known knowledge, laps int) bool {
	for ; s.budget > 0 && laps >= 0; pc++ {
		if s.budget--; int(pc) == len(s.f.Body) {
			return true
		}
		in, guard := &s.f.Body[pc], truth(true)
		if in.Guard != ptx.NoGuard {
			guard = known.ofRegister(in.Guard, in.GuardNegated)
		}
		var taken bool // the instruction, if it runs, leads out
		switch {
		case guard == 0:
			continue
		case s.earliest[pc] > s.test && (guard < 0 || s.earliest[pc] <= pc):
			return true // It is beyond them, at a choice or in a loop, so not plainly bound for a trap.
		case !slices.Contains([]string{"bra", "brx", "ret", "exit", "trap"}, in.Opcode):
			s.learn(in, known, guard > 0)
			continue
		case in.Opcode == "ret" || in.Opcode == "exit":
			taken = true
		case in.Opcode == "bra" && len(in.Operands) == 1 && in.Operands[0].Kind == ptx.LabelOperand:
			target := in.Operands[0].Index
			taken = s.leaves(target, maps.Clone(known), laps-int(truth(target <= pc)))
		}
		if guard > 0 || taken == (guard == changing) {
			return taken
		}
	}
	return false
}

// learn notes what an instruction writes.
func (s *search) learn(in *ptx.Instruction, known knowledge, surelyRuns bool) {
	results, sources := split(in)
	result := unknown
	if surelyRuns && len(results) == 1 && isRegister(results[0]) {
		result = s.resultOf(in, sources, known)
	}
	eachRegister(results, func(register int32) { known[register] = result })
}

func (s *search) resultOf(in *ptx.Instruction, sources []ptx.Operand, known knowledge) fact {
	of := [3]fact{unknown, unknown, unknown}
	for i, op := range sources[:min(len(sources), len(of))] {
		if of[i] = known.of(op); op.Kind == ptx.IntegerOperand && has(in, "pred") {
			of[i] = truth(op.Value != 0)
		}
	}
	a, b := of[0], of[1]
	switch op := in.Opcode; {
	case op == "mbarrier" && has(in, "test_wait", "try_wait"):
		return truth(false)
	case op == "atom" || op == "ld" && has(in, "volatile", "relaxed", "acquire"):
		if !isPrivate(in) && !has(in, "shared", "shared::cta", "shared::cluster") {
			return changing
		}
	case op == "mov", op == "cvt" && a < 0:
		return a
	case op == "not" && has(in, "pred") && len(sources) == 1 && isRegister(sources[0]):
		return known.ofRegister(sources[0].Index, !sources[0].Not)
	case op == "add" || op == "sub":
		if a == changing || b == changing || s.counts(in.Operands[0].Index, sources, known) {
			return changing
		}
	case op == "setp" && len(sources) == 2:
		if a == changing || b == changing {
			return changing
		} else if a >= 0 && b >= 0 && has(in, "eq", "ne") {
			return truth((a == b) == has(in, "eq"))
		}
	case op == "selp" && of[2] >= 0:
		return of[truth(of[2] == 0)]
	case op == "selp" && a >= 0 && b >= 0:
		return of[2]
	case op == "and" || op == "or" || op == "xor":
		return logic(in, a, b)
	}
	return unknown
}

func logic(in *ptx.Instruction, a, b fact) fact {
	switch op := in.Opcode; {
	case op == "and" && (a == 0 || b == 0):
		return 0
	case op == "or" && has(in, "pred") && (a > 0 || b > 0):
		return 1
	case a == unknown || b == unknown:
		return unknown
	case a == changing || b == changing:
		return changing
	case op == "and":
		return a & b
	case op == "or":
		return a | b
	}
	return a ^ b
}

// counts reports whether a sum adds a constant to a register that it then replaces.
func (r *Retries) counts(sum int32, terms []ptx.Operand, known knowledge) bool {
	return len(terms) == 2 && isRegister(terms[0]) &&
		(terms[1].Kind == ptx.IntegerOperand && terms[1].Value != 0 || known.of(terms[1]) > 0) &&
		(terms[0].Index == sum || slices.Contains(r.copiedTo[sum], terms[0].Index))
}
