// Package lit reads the directives of test programs in the style of LLVM's lit.
package lit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Toolkit is the feature of a program that needs $CUDA_ROOT.
const Toolkit = "cuda-toolkit"

var (
	directive = regexp.MustCompile(`(?m)^\s*// *(RUN|REQUIRES|UNSUPPORTED): *(.*?)\s*$`)
	features  = []string{"mlir22", "mlir19", "mlir16", "emulator", "driver", "compiled", Toolkit}
)

// Directives say how a program is checked, and where.
type Directives struct {
	Script      string // the RUN lines, with their substitutions still to be made
	Requires    []string
	Unsupported []string
}

// Parse reads a program's directives. An unknown feature is an error, since it
// would silently keep the program from running.
func Parse(text string) (Directives, error) {
	var d Directives
	for _, match := range directive.FindAllStringSubmatch(text, -1) {
		words := strings.Fields(strings.ReplaceAll(match[2], ",", " "))
		switch match[1] {
		case "RUN":
			d.Script += match[2] + "\n"
		case "REQUIRES":
			d.Requires = append(d.Requires, words...)
		case "UNSUPPORTED":
			d.Unsupported = append(d.Unsupported, words...)
		}
	}
	for _, feature := range slices.Concat(d.Requires, d.Unsupported) {
		if !slices.Contains(features, feature) {
			return d, fmt.Errorf("the feature %q is none of %v", feature, features)
		}
	}
	return d, nil
}

// Suits reports whether the program may run where exactly these features hold.
func (d Directives) Suits(present ...string) bool {
	has := func(feature string) bool { return slices.Contains(present, feature) }
	lacks := func(feature string) bool { return !has(feature) }
	return !slices.ContainsFunc(d.Requires, lacks) && !slices.ContainsFunc(d.Unsupported, has)
}
