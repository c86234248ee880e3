package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var checkLine = regexp.MustCompile(`(?m)// *CHECK([-A-Z0-9]*):(.*)$`)

// check does what FileCheck --match-full-lines does, for the two directives that the
// programs use, since a GPU box has no FileCheck. It refuses any other form.
func check(source, output string) error {
	directives := checkLine.FindAllStringSubmatch(source, -1)
	if len(directives) == 0 {
		return errors.New("the source has no CHECK line")
	}
	var lines []string
	for line := range strings.Lines(output) {
		lines = append(lines, squeeze(line))
	}
	for _, d := range directives {
		kind, want := d[1], squeeze(d[2])
		at := slices.Index(lines, want)
		switch {
		case kind != "" && kind != "-NEXT" || strings.Contains(want, "{{") || strings.Contains(want, "[["):
			return fmt.Errorf("the kit cannot check %q", d[0])
		case at < 0 || kind == "-NEXT" && at > 0:
			return fmt.Errorf("the output does not satisfy %q", d[0])
		}
		lines = lines[at+1:]
	}
	return nil
}

func squeeze(line string) string { return strings.Join(strings.Fields(line), " ") }
