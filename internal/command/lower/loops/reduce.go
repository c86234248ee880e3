package loops

import (
	"slices"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// A reduction has no known neutral element. So a chunk's state is its partial results and
// a flag that says whether they hold anything yet; LLVM peels the first iteration, and the
// flag goes. The first chunk starts from the loop's initial values, so a loop of one chunk
// reduces in the order of a serial loop.

func (s *splitter) stateTypes() []string {
	if len(s.Results) == 0 {
		return nil
	}
	return append(slices.Clone(s.ResultTypes), "i1")
}

func (s *splitter) firstState(chunk string) []string {
	if len(s.Results) == 0 {
		return nil
	}
	return append(slices.Clone(s.Operands[3*len(s.space):]), s.Let("arith.cmpi eq, %s, %s : index", chunk, s.Index(0)))
}

// accumulate returns the state after one iteration.
func (s *splitter) accumulate(state []string) []string {
	if len(state) == 0 {
		return nil
	}
	var next []string
	for i, value := range s.loop.Blocks[0].Last().Operands() {
		kind := s.ResultTypes[i : i+1]
		next = append(next, s.Fresh())
		s.Add("%s = scf.if %s -> (%s) {", next[i], state[len(state)-1], kind[0])
		s.Yield([]string{s.combine(i, state[i], value)}, kind)
		s.Add("} else {")
		s.Yield([]string{value}, kind)
		s.Do("}")
	}
	return append(next, s.Let("arith.constant true"))
}

// combine writes the region of the reduction with a number, and returns its result.
func (s *splitter) combine(number int, a, b string) string {
	block := s.loop.Blocks[0].Last().Blocks[number]
	names, types := block.Arguments()
	s.Alias(names[0], a, types[0])
	s.Alias(names[1], b, types[1])
	s.Add("%s", s.editor.Text(block.Ops[:len(block.Ops)-1]...))
	return block.Last().Operands()[0]
}

// gather defines the loop's results from those of the chunks, in order.
func (s *splitter) gather(partials []string, chunks string) {
	var totals []string
	for i, partial := range partials {
		kind := s.ResultTypes[i : i+1]
		load := func(chunk string) string { return s.Let("memref.load %s[%s] : memref<?x%s>", partial, chunk, kind[0]) }
		totals = append(totals, s.For(s.Index(1), chunks, []string{load(s.Index(0))}, kind, func(chunk string, total []string) []string {
			return []string{s.combine(i, total[0], load(chunk))}
		})...)
		s.Do("memref.dealloc %s : memref<?x%s>", partial, kind[0])
	}
	if len(totals) > 0 {
		s.Add("%s", mlirtext.Cast(s.Results, totals, s.ResultTypes, s.ResultTypes, s.Code.Location))
	}
}
