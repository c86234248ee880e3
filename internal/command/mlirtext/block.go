package mlirtext

import "strings"

// Block is a run of operations in one of an operation's regions.
type Block struct {
	Region int    // which of the operation's regions, from 0
	Label  string // its first line; empty for an entry block without arguments
	Ops    []*Op
}

// Name returns what branches call the block, such as ^bb1.
func (b *Block) Name() string {
	if end := strings.IndexAny(b.Label, "(:"); end >= 0 {
		return b.Label[:end]
	}
	return ""
}

// Arguments returns the names and types of the block's arguments.
func (b *Block) Arguments() (names, types []string) {
	end := indexOutside(b.Label, ":")
	if end < len(b.Name()) {
		return nil, nil
	}
	for _, argument := range typeList(b.Label[len(b.Name()):end]) {
		name, kind, _ := strings.Cut(argument, ": ")
		if i := indexOutside(kind, " loc("); i >= 0 {
			kind = kind[:i]
		}
		names, types = append(names, name), append(types, kind)
	}
	return names, types
}

// Last returns the operation that ends the block.
func (b *Block) Last() *Op { return b.Ops[len(b.Ops)-1] }

// Label returns the first line of an entry block with the arguments.
func Label(names, types []string) string {
	arguments := make([]string, len(names))
	for i, name := range names {
		arguments[i] = name + ": " + types[i]
	}
	return "^bb0(" + strings.Join(arguments, ", ") + "):"
}
