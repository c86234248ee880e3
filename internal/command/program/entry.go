package program

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// results gives start.c the C type of each result that an entry function may
// have, and what to do with it.
var results = map[string][]string{
	"void": {"-DRESULT=void", "-DFINISH=NOTHING"},
	"i8":   {"-DRESULT=char", "-DFINISH=STATUS"},
	"i16":  {"-DRESULT=short", "-DFINISH=STATUS"},
	"i32":  {"-DRESULT=int", "-DFINISH=STATUS"},
	"i64":  {"-DRESULT=long", "-DFINISH=STATUS"},
	"f32":  {"-DRESULT=float", "-DFINISH=PRINTED"},
	"f64":  {"-DRESULT=double", "-DFINISH=PRINTED"},
}

// entryType matches a function with no arguments, or with those of C's main.
var entryType = regexp.MustCompile(`function_type = !llvm\.func<(\w+) \((i32, ptr)?\)>`)

// entryFlags returns the C flags that make start.c call the entry function.
func entryFlags(lowered *lower.Result, name string) ([]string, error) {
	entry, err := findEntry(lowered, name)
	if err != nil {
		return nil, err
	}
	flags := resultFlags(entry)
	if flags == nil {
		return nil, lowered.Source.Errorf(entry.Location(),
			"the entry function @%s must take no arguments or those of C's main, and return nothing, an integer or a float", entryName(entry))
	}
	symbol := entry.Symbol()
	if symbol == "main" {
		symbol = "__real_main"
	}
	return append(flags, "-DENTRY="+strconv.Quote(strconv.Quote(symbol))), nil
}

// entryName returns the name that the program gives a function, or the async
// function that it awaits.
func entryName(function *mlirtext.Op) string {
	return strings.TrimSuffix(function.Symbol(), lower.AwaitedSuffix)
}

func resultFlags(function *mlirtext.Op) []string {
	match := entryType.FindStringSubmatch(function.Head)
	if match == nil || results[match[1]] == nil {
		return nil
	}
	flags := slices.Clone(results[match[1]])
	if match[2] != "" {
		flags = append(flags, "-DTAKES_ARGUMENTS")
	}
	return flags
}

// findEntry returns the named function; without a name, main, entry or the only
// public function that could be one, an async function only if there is no other.
func findEntry(lowered *lower.Result, name string) (*mlirtext.Op, error) {
	defined := map[string]*mlirtext.Op{}
	var candidates, plain []string
	// A definition, unlike a declaration, has an entry block.
	for op := range lowered.Module.Ops("llvm.") {
		if function := op.Parent; op.InEntryBlock && op.EndsBlock && function.Is("llvm.func") {
			if defined[function.Symbol()] == nil || function.Parent.Parent == nil {
				defined[function.Symbol()] = function
			}
			if resultFlags(function) != nil && !function.IsPrivate() {
				candidates = append(candidates, entryName(function))
				if entryName(function) == function.Symbol() {
					plain = append(plain, function.Symbol())
				}
			}
		}
	}
	wanted := []string{name}
	if name == "" {
		wanted = []string{"main", "entry"}
		for _, names := range [][]string{plain, candidates} {
			if len(names) == 1 {
				wanted = append(wanted, names[0])
			}
		}
	}
	for _, symbol := range wanted {
		switch function := cmp.Or(defined[symbol+lower.AwaitedSuffix], defined[symbol]); {
		case function == nil:
		case function.Parent.Parent != nil:
			return nil, lowered.Source.Errorf(function.Location(), "the entry function @%s is in a nested module; move it to the top one", symbol)
		default:
			return function, nil
		}
	}
	e := lowered.Source.Errorf(mlirtext.Location{}, "there is no function @%s to start at", wanted[0])
	if len(candidates) > 0 {
		e.Message += "; give --entry one of " + strings.Join(candidates, ", ")
	}
	return nil, e
}
