package program

import (
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

var (
	//go:embed start.c.txt
	startSource string
	//go:embed call.c.txt
	callSource string
)

// start is the C code that a module is linked with.
type start struct {
	source       string
	flags        []string
	replacesMain bool
	function     *Signature // if the code calls it on data
}

// chooseStart decides how the program starts, and prepares the job for that.
func (b *builder) chooseStart(job *lower.Job, linked []string) (start, error) {
	mainInC := b.Entry == "" && b.Kind != Caller && slices.ContainsFunc(linked, definesMain)
	if b.Kind == Shared || b.Kind == Object || mainInC {
		return start{source: startSource}, job.Export()
	}
	entry, err := b.findEntry(job.Module)
	if err != nil {
		return start{}, err
	}
	flags := mainFlags(entry)
	switch {
	case b.Kind == Caller, b.Kind == Runnable && flags == nil:
		function, err := b.signatureOf(entry)
		if err != nil {
			return start{}, err
		}
		job.CallWith(entry.Symbol(), func(scheduled *mlirtext.Op) (string, error) {
			called, err := b.signatureOf(scheduled)
			if err != nil {
				return "", err
			}
			if !called.passesLike(function) {
				*function = *called
			}
			return called.caller(scheduled), nil
		})
		return start{source: startSource + callSource, replacesMain: true, function: function}, nil
	case flags == nil:
		e := b.source.Errorf(entry.Location(),
			"the entry function @%s must take no arguments or those of C's main, and return nothing, an integer or a float", entry.Symbol())
		e.Cause = "call it with cuasync run --input, from a C main given to --link, or from a library made with --shared"
		return start{}, e
	}
	symbol, err := job.StartAt(entry)
	if symbol == "main" {
		symbol = "__real_main"
	}
	return start{source: startSource, replacesMain: true, flags: append(flags, "-DENTRY="+strconv.Quote(strconv.Quote(symbol)))}, err
}

// cResults gives start.c the C type of each result that an entry function may
// have, and what to do with it.
var cResults = map[string][]string{
	"":      {"-DRESULT=void", "-DFINISH=NOTHING"},
	"i8":    {"-DRESULT=char", "-DFINISH=STATUS"},
	"i16":   {"-DRESULT=short", "-DFINISH=STATUS"},
	"i32":   {"-DRESULT=int", "-DFINISH=STATUS"},
	"i64":   {"-DRESULT=long", "-DFINISH=STATUS"},
	"index": {"-DRESULT=long", "-DFINISH=STATUS"},
	"f32":   {"-DRESULT=float", "-DFINISH=PRINTED"},
	"f64":   {"-DRESULT=double", "-DFINISH=PRINTED"},
}

// mainFlags returns the C flags that make start.c call a function, or nil if the
// function cannot stand for C's main.
func mainFlags(function *mlirtext.Op) []string {
	inputs, results := lower.AwaitedSignature(function)
	result := strings.Join(results, ",")
	flags := slices.Clone(cResults[strings.NewReplacer("si", "i", "ui", "i").Replace(result)])
	switch {
	case flags == nil || len(inputs) == 0:
		return flags
	case lower.TakesCommandLine(inputs):
		return append(flags, "-DTAKES_ARGUMENTS")
	}
	return nil
}

// findEntry returns the function that the flags name. Without a name it returns main,
// entry, or the only public function of the first sort that has exactly one.
func (b *builder) findEntry(m *mlirtext.Module) (*mlirtext.Op, error) {
	defined, called := map[string]*mlirtext.Op{}, map[string]bool{}
	for op := range m.Ops() {
		called[op.Callee()] = true
		if op.Is("func.func", "async.func", "llvm.func") && op.HasBody() && op.Inside("gpu.module") == nil {
			if defined[op.Symbol()] == nil || op.Parent.Parent == nil {
				defined[op.Symbol()] = op
			}
		}
	}
	public := func(sort func(*mlirtext.Op) bool) []string {
		var names []string
		for _, name := range slices.Sorted(maps.Keys(defined)) {
			if !defined[name].IsPrivate() && defined[name+lower.AwaitedSuffix] == nil && sort(defined[name]) {
				names = append(names, strings.TrimSuffix(name, lower.AwaitedSuffix))
			}
		}
		return names
	}
	likeMain := func(f *mlirtext.Op) bool { return b.Kind != Caller && mainFlags(f) != nil }
	all := public(func(*mlirtext.Op) bool { return true })
	wanted := []string{b.Entry}
	if b.Entry == "" {
		wanted = []string{"main", "entry"}
		for _, names := range [][]string{
			public(func(f *mlirtext.Op) bool {
				return likeMain(f) && !f.Is("async.func") && !strings.HasSuffix(f.Symbol(), lower.AwaitedSuffix)
			}),
			public(func(f *mlirtext.Op) bool { return likeMain(f) && !called[f.Symbol()] }),
			public(func(f *mlirtext.Op) bool { return !called[f.Symbol()] }),
			all,
		} {
			if len(names) == 1 {
				wanted = append(wanted, names[0])
			}
		}
	}
	for _, name := range wanted {
		function := defined[name]
		if awaited := defined[name+lower.AwaitedSuffix]; awaited != nil { // the module is already lowered
			function = awaited
		}
		switch {
		case function == nil:
		case function.Parent.Parent != nil:
			return nil, b.source.Errorf(function.Location(), "the entry function @%s is in a nested module; move it to the top one", name)
		default:
			return function, nil
		}
	}
	e := b.source.Errorf(mlirtext.Location{}, "there is no function @%s to start at", wanted[0])
	if len(all) > 0 {
		e.Message += "; give --entry one of " + strings.Join(all[:min(len(all), 20)], ", ")
	}
	return nil, e
}
