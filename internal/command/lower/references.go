package lower

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// MLIR's pass takes each token, value or group that an operation or a block
// defines to own one reference, and drops it after the last use. It refuses one
// that a branch passes on, and drops one that a select passes on twice. So those
// gain a reference and travel as pointers, which the pass does not see; cast back,
// they own that reference.

const (
	pointer     = "!llvm.ptr"
	countedType = `!async\.(?:token|group|value<.*?>)`
)

var (
	counted         = regexp.MustCompile(`^` + countedType + `$`)
	countedArgument = regexp.MustCompile(`%(\w+): (` + countedType + `) loc\(`)
	targetList      = regexp.MustCompile(`^\[(.*?)\]`)
	segments        = regexp.MustCompile(`(operandSegmentSizes = array<i32: 1, )(\d+, \d+)`)
	caseSegments    = regexp.MustCompile(`(case_operand_segments = array<i32: )([\d, ]+)`)
)

// passReferences lets loops, branches, switches and selects carry async objects.
func (j *Job) passReferences() error {
	if !j.holds(func(op *mlirtext.Op) bool { return carriesObject(op) || op.Is("scf.") && op.Mentions("!async.") }) {
		return nil
	}
	if err := j.flush(); err != nil {
		return err
	}
	_, err := j.change("async tokens and values that a branch or a select passes on travel as pointers", func(m *mlirtext.Module) *mlirtext.Module {
		return m.Replace(numbered(splitEdges)).Replace(numbered(sendPointers)).ReplaceLabels(receivePointers)
	})
	return err
}

func carriesObject(op *mlirtext.Op) bool {
	return op.Is("cf.br", "cf.cond_br", "cf.switch", "arith.select") && op.Mentions("!async.") &&
		slices.ContainsFunc(op.Parts().OperandTypes, counted.MatchString)
}

// splitEdges gives each target of a conditional branch or a switch a block of its
// own, so that only the edge that is taken adds references.
func splitEdges(op *mlirtext.Op, number int) string {
	if !op.Is("cf.cond_br", "cf.switch") || !carriesObject(op) {
		return op.Head
	}
	p := op.Parts()
	branch := func(name, attributes string, from, to int) string {
		return mlirtext.Parts{
			Name: name, Attributes: attributes, Operands: p.Operands[from:to], OperandTypes: p.OperandTypes[from:to], Location: p.Location,
		}.String()
	}
	counts, attributes := takeOperandCounts(p.Attributes)
	var edges []string
	var blocks strings.Builder
	next := 1
	for i, target := range strings.Split(targetList.FindStringSubmatch(attributes)[1], ", ") {
		edges = append(edges, fmt.Sprintf("^edge%d_%d", number, i))
		fmt.Fprintf(&blocks, "\n%s:\n%s", edges[i], branch("cf.br", "["+target+"]", next, next+counts[i]))
		next += counts[i]
	}
	return branch(p.Name, targetList.ReplaceAllString(attributes, "["+strings.Join(edges, ", ")+"]"), 0, 1) + blocks.String()
}

// takeOperandCounts returns how many operands a branch passes to each target, and
// the attributes of a branch that passes none.
func takeOperandCounts(attributes string) (counts []int, cleared string) {
	take := func(list *regexp.Regexp) (sizes []int) {
		match := list.FindStringSubmatch(attributes)
		if match == nil {
			return nil
		}
		for size := range strings.SplitSeq(match[2], ", ") {
			n, _ := strconv.Atoi(size)
			sizes = append(sizes, n)
		}
		attributes = strings.Replace(attributes, match[0], match[1]+"0"+strings.Repeat(", 0", len(sizes)-1), 1)
		return sizes
	}
	counts = take(segments)
	if cases := take(caseSegments); cases != nil {
		counts = append(counts[:1], cases...) // the second segment is their sum
	}
	return counts, attributes
}

// sendPointers makes an operation take each async object as a pointer that holds
// a reference.
func sendPointers(op *mlirtext.Op, number int) string {
	if !carriesObject(op) {
		return op.Head
	}
	p, text := op.Parts(), ""
	for i, kind := range p.OperandTypes {
		if counted.MatchString(kind) {
			sent := fmt.Sprintf("%%sent%d_%d", number, i)
			text += fmt.Sprintf(`"async.runtime.add_ref"(%s) <{count = 1}> : (%s) -> ()`+"\n", p.Operands[i], kind)
			text += castLine(sent, p.Operands[i], kind, pointer)
			p.Operands[i], p.OperandTypes[i] = sent, pointer
		}
	}
	if !op.Is("arith.select") {
		return text + p.String()
	}
	// The operand that is not chosen is cast back too, for the pass to drop.
	kind := p.ResultTypes[0]
	for i, result := range []string{p.Results[0], fmt.Sprint("%rejected", number)} {
		p.Results, p.ResultTypes = []string{fmt.Sprintf("%%picked%d_%d", number, i)}, []string{pointer}
		text += p.String() + "\n" + castLine(result, p.Results[0], pointer, kind)
		slices.Reverse(p.Operands[1:])
	}
	return text
}

// receivePointers makes a block take each async object as a pointer.
func receivePointers(label string) string {
	var casts strings.Builder
	for _, match := range countedArgument.FindAllStringSubmatch(label, -1) {
		casts.WriteString("\n" + castLine("%"+match[1], "%received"+match[1], pointer, match[2]))
	}
	return countedArgument.ReplaceAllString(label, "%received${1}: "+pointer+" loc(") + casts.String()
}

func castLine(result, operand, from, to string) string {
	return fmt.Sprintf("%s = %q(%s) : (%s) -> %s\n", result, mlirtext.CastName, operand, from, to)
}
