package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/cuasync/cuasync/internal/command/array"
	"github.com/cuasync/cuasync/internal/command/program"
)

// maxRepeats bounds the times that are kept for the median.
const maxRepeats = 10_000_000

// calling holds the flags with which run calls a function on data.
type calling struct {
	flags                     *pflag.FlagSet
	inputs, outputs, expected []string
	tolerance                 float64
	repeats                   int
}

func (c *calling) define(flags *pflag.FlagSet) {
	c.flags = flags
	flags.StringArrayVar(&c.inputs, "input", nil, "the next argument's `data`: a .npy file, or a constant such as 2x3xf32=1.5")
	flags.StringArrayVarP(&c.outputs, "output", "o", nil, "write the next result to this .npy `file`, or print it with -")
	flags.StringArrayVar(&c.expected, "expect", nil, "fail unless the next result is this `data`")
	flags.Float64Var(&c.tolerance, "tolerance", 0, "let a float differ by `T` * (1 + abs(expected)) (default: 1e-4 for f32, 1e-9 for f64, 1e-2 for 16 bits)")
	flags.IntVar(&c.repeats, "repeat", 1, "call the function `N` times, and print the median time and the spread")
}

func (c *calling) requested() bool {
	return slices.ContainsFunc([]string{"input", "output", "expect", "repeat"}, c.flags.Changed)
}

func (c *calling) checkFlags(args []string) error {
	switch {
	case c.repeats < 1 || c.repeats > maxRepeats:
		return usagef("--repeat is %d; use 1 to %d", c.repeats, maxRepeats)
	case !(c.tolerance >= 0):
		return usagef("--tolerance is %v; use 0 or more", c.tolerance)
	case c.flags.Changed("tolerance") && len(c.expected) == 0:
		return usagef("--tolerance applies to --expect, which is not given")
	}
	for i, output := range c.outputs {
		if output != "-" && slices.Contains(c.outputs[:i], output) {
			return usagef("two results cannot both go to %s", output)
		}
		if err := checkOutput(fileOf(output), args); err != nil {
			return err
		}
	}
	return nil
}

// call calls the program's function, and does with its results what the flags say.
func (c *calling) call(p *program.Program) error {
	f := p.Function
	if err := c.checkCounts(f); err != nil {
		return err
	}
	inputs, err := loadAll("--input", c.inputs, f.Name, f.Inputs)
	if err != nil {
		return err
	}
	expected, err := loadAll("--expect", c.expected, f.Name, f.Outputs)
	if err != nil {
		return err
	}
	results, times, err := p.Call(inputs, c.repeats)
	if err != nil {
		return err
	}
	var failures []error
	for i, result := range results {
		if len(c.outputs) == 0 || c.outputs[i] == "-" {
			_, err = fmt.Println(result)
		} else {
			err = save(fileOf(c.outputs[i]), result)
		}
		failures = append(failures, err)
	}
	if c.flags.Changed("repeat") {
		fmt.Println(describeTimes(times))
	}
	for i, want := range expected {
		if !c.flags.Changed("tolerance") {
			c.tolerance = want.Element.DefaultTolerance()
		}
		if err := array.Compare(results[i], want, c.tolerance); err != nil {
			failures = append(failures, fmt.Errorf("%s of @%s is wrong: %w", f.Outputs[i].Role, f.Name, err))
		}
	}
	return errors.Join(failures...)
}

func (c *calling) checkCounts(f *program.Signature) error {
	list := func(values []program.Value) string {
		var types []string
		for _, v := range values {
			types = append(types, v.Declared)
		}
		return "(" + strings.Join(types, ", ") + ")"
	}
	if len(c.inputs) != len(f.Inputs) {
		return fmt.Errorf("@%s takes %s, so it needs %d --input, not %d", f.Name, list(f.Inputs), len(f.Inputs), len(c.inputs))
	}
	for i, given := range [][]string{c.outputs, c.expected} {
		if len(given) > 0 && len(given) != len(f.Outputs) {
			flag := []string{"--output", "--expect"}[i]
			return fmt.Errorf("@%s gives %s, so it needs %d %s, not %d", f.Name, list(f.Outputs), len(f.Outputs), flag, len(given))
		}
	}
	for i, output := range c.outputs {
		if err := f.Outputs[i].Type.Element.CheckNPY(); err != nil && output != "-" {
			return fmt.Errorf("%s of @%s cannot go to %s: %w", f.Outputs[i].Role, f.Name, output, err)
		}
	}
	return nil
}

// fileOf returns the path in a flag's value, which may have an @ in front, as IREE's has.
func fileOf(value string) string { return strings.TrimPrefix(value, "@") }

// loadAll returns the data that a flag gives for each of a function's values.
func loadAll(flag string, given []string, function string, values []program.Value) ([]array.Array, error) {
	var arrays []array.Array
	for i, text := range given {
		v := values[i]
		a, err := load(text, v.Type)
		if err != nil {
			return nil, fmt.Errorf("%s %s, for %s of @%s: %w", flag, text, v.Role, function, err)
		}
		if !v.Type.Accepts(a.Type) {
			return nil, fmt.Errorf("%s of @%s is %s, but %s %s is %s", v.Role, function, v.Declared, flag, text, a.Type)
		}
		arrays = append(arrays, a)
	}
	return arrays, nil
}

// load reads a file if the text is marked as one or looks like a path, and else a constant.
func load(text string, implied array.Type) (array.Array, error) {
	if strings.HasSuffix(text, ".npz") {
		return array.Array{}, errors.New("an .npz file holds several arrays; save the one that is meant with numpy.save")
	}
	if !strings.ContainsAny(text, "@/") && !strings.HasSuffix(text, ".npy") {
		return array.Parse(text, implied)
	}
	file, err := os.Open(fileOf(text))
	if err != nil {
		return array.Array{}, err
	}
	defer file.Close()
	return array.ReadNPY(file)
}

func save(path string, a array.Array) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(a.WriteNPY(file), file.Close())
}

func describeTimes(times []time.Duration) string {
	slices.Sort(times)
	at := func(quarter int) string {
		rank := quarter * (len(times) - 1)
		low, high := times[rank/4], times[(rank+3)/4]
		between := low + (high-low)*time.Duration(rank%4)/4
		return fmt.Sprintf("%.*f ms", max(10-len(fmt.Sprint(between.Nanoseconds())), 0), between.Seconds()*1000) // four digits
	}
	return fmt.Sprintf("%d calls: median %s, quartiles %s to %s, range %s to %s", len(times), at(2), at(1), at(3), at(0), at(4))
}
