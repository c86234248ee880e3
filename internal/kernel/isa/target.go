package isa

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// A driver compiles a module for what its .target and .version allow, whatever
// the device can do. So does the emulator.

// feature is something that needs a target and a PTX version.
//
// Each word of the pattern lists alternatives. The first is the opcode, special
// register or directive, and * is any. The others are modifiers, in any order;
// a>b means that a comes before b, and !m that m is absent.
type feature struct {
	pattern     string
	sm, version int
}

func (f *feature) matches(name string, modifiers []string) bool {
	names, words, _ := strings.Cut(f.pattern, " ")
	if names != "*" && !isAlternative(name, names) {
		return false
	}
	find := func(word string, among []string) int {
		return slices.IndexFunc(among, func(m string) bool { return isAlternative(m, word) })
	}
	for word := range strings.FieldsSeq(words) {
		word, absent := strings.CutPrefix(word, "!")
		first, later, ordered := strings.Cut(word, ">")
		i := find(first, modifiers)
		if found := i >= 0 && (!ordered || find(later, modifiers[i+1:]) >= 0); found == absent {
			return false
		}
	}
	return true
}

func isAlternative(name, word string) bool {
	for alternative := range strings.SplitSeq(word, "|") {
		if alternative == name {
			return true
		}
	}
	return false
}

// Target is what a module's header allows.
type Target struct {
	name        string
	sm, version int
	allowed     map[spelled]bool
}

// spelled identifies a name with its modifiers, which the parser shares.
type spelled struct {
	name      string
	modifiers *string
}

// NewTarget refuses a header whose version lacks its target.
func NewTarget(m *ptx.Module) (*Target, error) {
	t := &Target{name: m.Target, sm: m.SM, version: m.Version, allowed: map[spelled]bool{}}
	if m.SM == 90 && strings.HasSuffix(m.Target, "a") {
		t.sm = archSpecific
	}
	if err := t.provides(0, targetVersions[t.sm]); err != nil {
		return nil, fmt.Errorf(".target %s %w", m.Target, err)
	}
	return t, nil
}

// Allows says what the header lacks for an instruction, special register or directive.
func (t *Target) Allows(name string, modifiers []string) error {
	key := spelled{name: name}
	if len(modifiers) > 0 {
		key.modifiers = &modifiers[0]
	}
	if t.allowed[key] {
		return nil
	}
	if (name == "shfl" || name == "vote") && !slices.Contains(modifiers, "sync") && t.sm >= 70 && t.version >= 64 {
		return errors.New("needs .sync from sm_70 and PTX 6.4 on")
	}
	if name == "wmma" && slices.Contains(modifiers, "satfinite") && !slices.Contains(modifiers, "s32") && t.version >= 65 {
		return errors.New("PTX 6.5 removed .satfinite from the floating-point forms")
	}
	var sm, version int
	for i := range features {
		if f := &features[i]; (f.sm > t.sm || f.version > t.version) && f.matches(name, modifiers) {
			sm, version = max(sm, f.sm), max(version, f.version)
		}
	}
	if t.sm == eightBitsOnAda.sm && eightBitsOnAda.matches(name, modifiers) {
		version = max(version, eightBitsOnAda.version)
	}
	err := t.provides(sm, version)
	t.allowed[key] = err == nil
	return err
}

func (t *Target) provides(sm, version int) error {
	switch {
	case sm > t.sm:
		name := fmt.Sprint("sm_", sm)
		if sm == archSpecific {
			name = "sm_90a"
		}
		return fmt.Errorf("needs .target %s, and the module has %s (in MLIR, set chip=%[1]s)", name, t.name)
	case version > t.version:
		return fmt.Errorf("needs .version %d.%d, and the module has %d.%d (in MLIR, set features=+ptx%d)",
			version/10, version%10, t.version/10, t.version%10, version)
	}
	return nil
}

// AllowsTuning checks the directives of a kernel.
func (t *Target) AllowsTuning(f *ptx.Function) error {
	var directive string
	switch {
	case f.Tuning.RequiredCluster[0] != 0:
		directive = ".reqnctapercluster"
	case f.Tuning.MaxClusterRank != 0:
		directive = ".maxclusterrank"
	case f.Tuning.ExplicitCluster:
		directive = ".explicitcluster"
	default:
		return nil
	}
	if err := t.Allows(directive, nil); err != nil {
		return f.Pos.Errorf("%s: %s %v", f.Name, directive, err)
	}
	return nil
}
