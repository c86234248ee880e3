package ptx

import (
	"bytes"
	"debug/elf"
	"maps"
	"math"

	"github.com/cuasync/cuasync/internal/driver"
)

// newestVersion is the last PTX version whose syntax the parser expects to know.
const newestVersion = 99

// IsCubin reports whether an image starts as a cubin does.
func IsCubin[Image string | []byte](image Image) bool {
	return string(image[:min(len(image), len(elf.ELFMAG))]) == elf.ELFMAG
}

// anyDevice is an architecture that runs every image.
const anyDevice = math.MaxInt

var errMachineCode = driver.ErrNoBinaryForGPU.Errorf("the image holds machine code (a cubin) but no PTX; " +
	"in MLIR, use format=isa or format=fatbin in gpu-module-to-binary (cubin-format=isa in gpu-lower-to-nvvm-pipeline); " +
	"with nvcc or NVRTC, ask for PTX, or add -lineinfo, which keeps the PTX in the cubin")

// unit is the PTX of one compilation. A linked image has several.
type unit struct {
	text  []byte
	lines sourceLines // for a text that has lost its ".loc" lines
}

// Load parses an image for a device of architecture sm (90 for sm_90). The image is
// PTX text, a fatbin, a cubin that carries its PTX, or a result of [Combine].
// Errors match the code that the CUDA driver gives.
func Load(image []byte, sm int) (*Module, error) {
	units, err := unitsOf(image, sm)
	if err != nil {
		return nil, err
	}
	modules := make([]*Module, len(units))
	for i, u := range units {
		if modules[i], err = u.parse(sm); err != nil {
			return nil, err
		}
	}
	m, err := link(modules)
	if err != nil {
		return nil, driver.ErrInvalidPTX.Errorf("cannot link: %w", err)
	}
	return m, nil
}

func (u unit) parse(sm int) (*Module, error) {
	m, err := Parse(u.text)
	switch {
	case err != nil:
		return nil, driver.ErrInvalidPTX.Errorf("%w", err)
	case m.Version > newestVersion:
		return nil, driver.ErrUnsupportedPTXVersion.Errorf("PTX version %d.%d is too new", m.Version/10, m.Version%10)
	case m.SM > sm:
		return nil, driver.ErrInvalidPTX.Errorf("the PTX targets %s, but the device is sm_%d", m.Target, sm)
	}
	u.lines.locate(m)
	return m, nil
}

// unitsOf returns the PTX of any image.
func unitsOf(image []byte, sm int) (units []unit, err error) {
	size := 0
	for _, input := range inputsOf(image) {
		found, err := inputUnits(input, sm)
		if err != nil {
			return nil, err
		}
		for _, u := range found {
			size += len(u.text)
		}
		if units = append(units, found...); len(units) > 1 && size > MaxTextBytes {
			return nil, driver.ErrInvalidImage.Errorf("the linked PTX is larger than the limit of %d MiB", MaxTextBytes>>20)
		}
	}
	return units, nil
}

// inputUnits returns the PTX of an image that is no result of Combine.
func inputUnits(image []byte, sm int) ([]unit, error) {
	switch {
	case len(image) == 0 || image[0] == 0:
		return nil, driver.ErrInvalidImage.Errorf("the image is empty")
	case IsCubin(image):
		return cubinUnits(image, sm)
	case bytes.HasPrefix(image, []byte(fatbinMagic)):
		return fatbinUnits(image, sm)
	case bytes.HasPrefix(image, []byte("!<arch>\n")):
		return nil, driver.ErrInvalidImage.Errorf("the image is a static library; give the PTX of its members instead")
	case bytes.HasPrefix(image, []byte("BC\xc0\xde")):
		return nil, driver.ErrInvalidImage.Errorf("the image is LLVM bitcode; in MLIR, use format=isa in gpu-module-to-binary")
	case bytes.HasPrefix(image, []byte("\xff\xfe")), bytes.HasPrefix(image, []byte("\xfe\xff")):
		return nil, driver.ErrInvalidImage.Errorf("the image is UTF-16 text; save the PTX as UTF-8")
	}
	return []unit{{text: image}}, nil
}

// KernelParams returns the parameter layout of each kernel in an image's PTX. It
// reads nothing but the kernels' signatures, so it also works on modules
// that [Parse] refuses.
func KernelParams(image []byte) (map[string][]driver.Param, error) {
	units, err := unitsOf(image, anyDevice)
	if err != nil {
		return nil, err
	}
	kernels := map[string][]driver.Param{}
	for _, u := range units {
		found, err := signatures(u.text)
		if err != nil {
			return nil, driver.ErrInvalidPTX.Errorf("%w", err)
		}
		maps.Copy(kernels, found)
	}
	return kernels, nil
}

// Params lays out a kernel's parameters. The layout holds only if their size fits 32 bits.
func Params(variables []*Variable) (params []driver.Param, size uint64) {
	offsets, size := Layout(variables)
	params = make([]driver.Param, len(variables))
	for i, v := range variables {
		params[i] = driver.Param{Offset: uint32(offsets[i]), Size: uint32(v.Size)}
	}
	return params, size
}

func signatures(text []byte) (map[string][]driver.Param, error) {
	kernels := map[string][]driver.Param{}
	return kernels, eachSignature(text, func(name token, variables []*Variable) {
		params, size := Params(variables)
		if size > math.MaxUint32 {
			fail(name.pos, "the parameters of %v take %d bytes", name, size)
		}
		kernels[name.text] = params
	})
}

// eachSignature visits the kernels in PTX text, and skips everything else.
func eachSignature(text []byte, visit func(name token, params []*Variable)) (err error) {
	defer catch(&err)
	for p := newParser(text); p.kind != endToken; {
		if p.next().text == ".entry" {
			visit(p.identifier(), p.parameters())
		}
	}
	return nil
}
