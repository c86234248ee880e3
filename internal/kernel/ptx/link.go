package ptx

import (
	"fmt"
	"strings"
)

// linker makes one module of several, as nvlink does. A name that is not internal
// means one thing in all of them: its definition, and a weak one only if there is
// no other. An internal name that is taken gets a suffix.
type linker struct {
	out       *Module
	functions map[string]*Function
	variables map[string]*Variable
}

// link takes the modules apart.
func link(modules []*Module) (*Module, error) {
	if len(modules) == 1 {
		return modules[0], nil
	}
	l := linker{
		out:       &Module{AddressSize: modules[0].AddressSize, Files: map[int32]string{}},
		functions: map[string]*Function{},
		variables: map[string]*Variable{},
	}
	for _, m := range modules {
		if err := l.choose(m); err != nil {
			return nil, err
		}
	}
	// References name positions and hold pointers, so they move once all are known.
	targets := make([][]*Function, len(modules))
	for i, m := range modules {
		targets[i] = l.place(m)
	}
	for i, m := range modules {
		l.redirect(m, targets[i])
	}
	l.renameInternals()
	return l.out, nil
}

// strength ranks the declarations of one name.
func (l Linkage) strength() int { return [...]int{Extern: 0, Weak: 1, Common: 1, Visible: 2}[l] }

// choose lets a module's declarations compete for their names.
func (l *linker) choose(m *Module) error {
	out := l.out
	if m.AddressSize != out.AddressSize {
		return fmt.Errorf("the inputs have addresses of %d and of %d bits", out.AddressSize, m.AddressSize)
	}
	if out.Version = max(out.Version, m.Version); m.SM > out.SM || m.SM == out.SM && strings.HasSuffix(m.Target, "a") {
		out.SM, out.Target = m.SM, m.Target
	}
	for _, f := range m.Functions {
		switch rival := l.functions[f.Name]; {
		case f.Linkage == Internal:
		case l.variables[f.Name] != nil || rival != nil && !sameSignature(f, rival):
			return errMismatch(f.Name)
		case rival == nil || f.Linkage.strength() > rival.Linkage.strength():
			l.functions[f.Name] = f
		case f.Linkage == Visible:
			return errDefinedTwice(f.Name)
		}
	}
	for _, v := range m.Variables {
		switch rival := l.variables[v.Name]; {
		case v.Linkage == Internal:
		case l.functions[v.Name] != nil || rival != nil && v.Space != rival.Space:
			return errMismatch(v.Name)
		case rival == nil || v.Linkage.strength() > rival.Linkage.strength(),
			v.Linkage == Common && rival.Linkage == Common && v.Size > rival.Size:
			l.variables[v.Name] = v
		case v.Linkage == Visible:
			return errDefinedTwice(v.Name)
		}
	}
	return nil
}

func errMismatch(name string) error {
	return fmt.Errorf("the inputs' declarations of %s do not match", quote(name))
}

func errDefinedTwice(name string) error {
	return fmt.Errorf("two inputs define %s", quote(name))
}

// variable returns what a module's declaration stands for.
func (l *linker) variable(v *Variable) *Variable {
	if v == nil || v.Linkage == Internal || l.variables[v.Name] == nil {
		return v
	}
	return l.variables[v.Name]
}

func (l *linker) function(f *Function) *Function {
	if f == nil || f.Linkage == Internal {
		return f
	}
	return l.functions[f.Name]
}

// place lists a module's chosen declarations in the output, and returns what each
// of its functions stands for.
func (l *linker) place(m *Module) (targets []*Function) {
	for _, f := range m.Functions {
		if targets = append(targets, l.function(f)); l.function(f) == f {
			f.Index = len(l.out.Functions)
			l.out.Functions = append(l.out.Functions, f)
		}
	}
	for _, v := range m.Variables {
		if l.variable(v) == v {
			l.out.Variables = append(l.out.Variables, v)
		}
	}
	return targets
}

// redirect points a module's references at the chosen declarations, and renumbers
// its source files and inlined calls.
func (l *linker) redirect(m *Module, targets []*Function) {
	files, callers := map[int32]int32{}, int32(len(l.out.Callers))
	for number, path := range m.Files {
		files[number] = int32(len(l.out.Files) + 1)
		l.out.Files[files[number]] = path
	}
	for _, call := range m.Callers {
		l.out.Callers = append(l.out.Callers, Location{File: files[call.File], Line: call.Line})
	}
	l.redirectInitializers(m.Variables)
	lists := map[*Operand]bool{}
	for _, f := range m.Functions {
		l.redirectInitializers(f.Variables)
		for i := range f.Body {
			in := &f.Body[i]
			if in.Source.File = files[in.Source.File]; in.Source.Caller != 0 {
				in.Source.Caller += callers
			}
			l.redirectOperands(in.Operands, targets, lists)
		}
	}
}

func (l *linker) redirectInitializers(variables []*Variable) {
	for _, v := range variables {
		for i := range v.Relocations {
			r := &v.Relocations[i]
			r.Variable, r.Function = l.variable(r.Variable), l.function(r.Function)
		}
	}
}

// redirectOperands notes the lists of targets that it has done, since instructions
// share them.
func (l *linker) redirectOperands(operands []Operand, targets []*Function, done map[*Operand]bool) {
	for i := range operands {
		o := &operands[i]
		if o.Variable = l.variable(o.Variable); o.Kind == FunctionOperand {
			o.Index = int32(targets[o.Index].Index)
		}
		if o.Kind == TargetsOperand && len(o.Elements) > 0 {
			if done[&o.Elements[0]] {
				continue
			}
			done[&o.Elements[0]] = true
		}
		l.redirectOperands(o.Elements, targets, done)
	}
}

// renameInternals leaves each name to one declaration. No identifier has a '#'.
func (l *linker) renameInternals() {
	uses := map[string]int{}
	rename := func(name *string, linkage Linkage) {
		if linkage != Internal {
			return
		}
		if uses[*name]++; uses[*name] > 1 || l.functions[*name] != nil || l.variables[*name] != nil {
			*name = fmt.Sprintf("%s#%d", *name, uses[*name])
		}
	}
	for _, f := range l.out.Functions {
		rename(&f.Name, f.Linkage)
	}
	for _, v := range l.out.Variables {
		rename(&v.Name, v.Linkage)
	}
}
