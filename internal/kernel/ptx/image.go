package ptx

import (
	"bytes"
	"math"

	"github.com/cuasync/cuasync/internal/driver"
)

// newestVersion is the last PTX version whose syntax the parser expects to know.
const newestVersion = 99

const elfMagic = "\x7fELF"

var errMachineCode = driver.ErrNoBinaryForGPU.Errorf("the image holds machine code (a cubin) but no PTX; " +
	"in MLIR, use format=isa or format=fatbin in gpu-module-to-binary (cubin-format=isa in gpu-lower-to-nvvm-pipeline); " +
	"with nvcc, use -ptx, or -fatbin with code=compute_XX")

// Load parses PTX text, or the PTX in a fatbin, for a device of architecture sm
// (90 for sm_90). Errors match the code that the CUDA driver gives.
func Load(image []byte, sm int) (*Module, error) {
	text, err := textOf(image, sm)
	if err != nil {
		return nil, err
	}
	m, err := Parse(text)
	switch {
	case err != nil:
		return nil, driver.ErrInvalidPTX.Errorf("%w", err)
	case m.Version > newestVersion:
		return nil, driver.ErrUnsupportedPTXVersion.Errorf("PTX version %d.%d is too new", m.Version/10, m.Version%10)
	case m.SM > sm:
		return nil, driver.ErrInvalidPTX.Errorf("the PTX targets %s, but the device is sm_%d", m.Target, sm)
	}
	return m, nil
}

func textOf(image []byte, sm int) ([]byte, error) {
	switch {
	case len(image) == 0 || image[0] == 0:
		return nil, driver.ErrInvalidImage.Errorf("the image is empty")
	case bytes.HasPrefix(image, []byte(elfMagic)):
		return nil, errMachineCode
	case bytes.HasPrefix(image, []byte(fatbinMagic)):
		return fatbinText(image, sm)
	case bytes.HasPrefix(image, []byte("BC\xc0\xde")):
		return nil, driver.ErrInvalidImage.Errorf("the image is LLVM bitcode; in MLIR, use format=isa in gpu-module-to-binary")
	case bytes.HasPrefix(image, []byte("\xff\xfe")), bytes.HasPrefix(image, []byte("\xfe\xff")):
		return nil, driver.ErrInvalidImage.Errorf("the image is UTF-16 text; save the PTX as UTF-8")
	}
	return image, nil
}

// KernelParams returns the parameter layout of each kernel in PTX text or in a
// fatbin's PTX. It reads nothing but the kernels' signatures, so it also works
// on modules that [Parse] refuses.
func KernelParams(image []byte) (map[string][]driver.Param, error) {
	text, err := textOf(image, math.MaxInt)
	if err != nil {
		return nil, err
	}
	kernels, err := signatures(text)
	if err != nil {
		return nil, driver.ErrInvalidPTX.Errorf("%w", err)
	}
	return kernels, nil
}

func signatures(text []byte) (map[string][]driver.Param, error) {
	kernels := map[string][]driver.Param{}
	return kernels, eachSignature(text, func(name token, variables []*Variable) {
		offsets, size := Layout(variables)
		if size > math.MaxUint32 {
			fail(name.pos, "the parameters of %v take %d bytes", name, size)
		}
		params := make([]driver.Param, len(variables))
		for i, v := range variables {
			params[i] = driver.Param{Offset: uint32(offsets[i]), Size: uint32(v.Size)}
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
