package device

import (
	"maps"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// literals are the prefixes under which MLIR, clang, nvcc and libdevice emit
// strings and tables that no kernel writes.
var literals = []string{"printfFormat_", "assert_message_", "assert_file_", "assert_func_", "_$_str", "$str", "__unnamed_", "__cudart_"}

// variableSections are where ptxas puts the .global and .const variables of a cubin.
var variableSections = []string{".nv.global", ".nv.global.init", ".nv.constant3"}

// stateless reports whether an image is known to have no variable that could
// change, so that two loads of it cannot be told apart.
func stateless(image string, info *driver.Info) bool {
	if strings.HasPrefix(image, "\x7fELF") {
		return !slices.ContainsFunc(variableSections, func(name string) bool { return strings.Contains(image, name+"\x00") })
	}
	m, err := ptx.Load([]byte(image), 10*info.Major+info.Minor)
	return err == nil && !slices.ContainsFunc(m.Variables, func(v *ptx.Variable) bool {
		literal := slices.ContainsFunc(literals, func(prefix string) bool { return strings.HasPrefix(v.Name, prefix) })
		return (v.Space == ptx.Global || v.Space == ptx.Const) && !literal
	})
}

// polls reports whether an image's code could be waiting for a store from outside,
// or cannot be read. PTX promises to show such a store only to the instructions
// that are looked for here.
func polls(image string, info *driver.Info) bool {
	m, err := ptx.Load([]byte(image), 10*info.Major+info.Minor)
	return err != nil || slices.ContainsFunc(m.Functions, func(f *ptx.Function) bool {
		mentions := make([]int, len(f.Registers))
		for _, in := range f.Body {
			countRegisters(in.Operands, mentions)
		}
		return slices.ContainsFunc(f.Body, func(in ptx.Instruction) bool { return observes(&in, mentions) })
	})
}

func countRegisters(operands []ptx.Operand, mentions []int) {
	for _, o := range operands {
		if o.Kind == ptx.RegisterOperand {
			mentions[o.Index]++
		}
		countRegisters(o.Elements, mentions)
	}
}

// observes is given how often each register is mentioned, since an atomic whose
// result is not used learns nothing.
func observes(in *ptx.Instruction, mentions []int) bool {
	has := func(modifiers ...string) bool {
		return slices.ContainsFunc(in.Modifiers, func(m string) bool { return slices.Contains(modifiers, m) })
	}
	if has("shared", "shared::cta", "shared::cluster", "local") {
		return false
	}
	switch in.Opcode {
	case "ld":
		return has("volatile", "relaxed", "acquire", "cv")
	case "atom":
		return len(in.Operands) == 0 || in.Operands[0].Kind != ptx.RegisterOperand || mentions[in.Operands[0].Index] > 1
	case "fence", "membar":
		return has("sys", "gpu", "gl")
	default:
		return in.Opcode == "nanosleep"
	}
}

// kernelNames is empty if the image has no PTX that can be read.
func kernelNames(image []byte) []string {
	kernels, _ := ptx.KernelParams(image)
	return slices.Sorted(maps.Keys(kernels))
}

// kernelsOf names an image's kernels as part of a message, if they are known.
func kernelsOf(image []byte) string {
	names := kernelNames(image)
	if len(names) == 0 {
		return ""
	}
	if len(names) > fewKernels {
		names = append(names[:fewKernels], "...")
	}
	return " (its kernels: " + strings.Join(names, ", ") + ")"
}
