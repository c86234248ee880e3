package program

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/internal/lower"
	"github.com/cuasync/cuasync/internal/mlirtext"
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

var noArguments = regexp.MustCompile(`function_type = !llvm\.func<(\w+) \(\)>`)

// entryFlags returns the C flags that make start.c call the entry function.
func entryFlags(lowered *lower.Result, name string) ([]string, error) {
	entry, err := findEntry(lowered, name)
	if err != nil {
		return nil, err
	}
	flags := resultFlags(entry)
	if flags == nil {
		return nil, lowered.Source.Errorf(entry.Location(),
			"the entry function @%s must take no arguments, and return nothing, an integer or a float", entry.Symbol())
	}
	symbol := entry.Symbol()
	if symbol == "main" {
		symbol = "__real_main"
	}
	return append(slices.Clone(flags), "-DENTRY="+strconv.Quote(strconv.Quote(symbol))), nil
}

func resultFlags(function *mlirtext.Op) []string {
	if match := noArguments.FindStringSubmatch(function.Head); match != nil {
		return results[match[1]]
	}
	return nil
}

// findEntry returns the named function; without a name, main, entry or the only
// public function that could be one.
func findEntry(lowered *lower.Result, name string) (*mlirtext.Op, error) {
	defined := map[string]*mlirtext.Op{}
	var candidates []string
	// A definition, unlike a declaration, has an entry block.
	for op := range lowered.Module.Ops("llvm.") {
		if function := op.Parent; op.InEntryBlock && op.EndsBlock && function.Is("llvm.func") {
			defined[function.Symbol()] = function
			if resultFlags(function) != nil && !function.Mentions(`sym_visibility = "private"`) {
				candidates = append(candidates, function.Symbol())
			}
		}
	}
	wanted := []string{name}
	if name == "" {
		wanted = []string{"main", "entry"}
		if len(candidates) == 1 {
			wanted = append(wanted, candidates[0])
		}
	}
	for _, symbol := range wanted {
		if function := defined[symbol]; function != nil {
			return function, nil
		}
	}
	e := lowered.Source.Errorf(mlirtext.Location{}, "there is no function @%s to start at", wanted[0])
	if len(candidates) > 0 {
		e.Message += "; give --entry one of " + strings.Join(candidates, ", ")
	}
	return nil, e
}
