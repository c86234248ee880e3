// Package instructions runs every form of instruction on a device and on the emulator, over
// the same operands, and lists where the results differ.
package instructions

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
	"github.com/cuasync/cuasync/internal/test/forms"
)

const (
	// trialsPerForm is one block of whole warps.
	trialsPerForm = 256
	// formsPerModule keeps compiling short, and a module that is refused small.
	formsPerModule = 64
)

// Difference is a form on which the device and the emulator disagree.
type Difference struct {
	Form string
	// Open says why PTX allows both results, and is empty if it does not.
	Open string
	// Example has the operands and results of one trial, or the driver's refusal.
	Example string
	Trials  int // how many of them differ
}

// Report is the outcome of a comparison.
type Report struct {
	Target        string // the header of the PTX
	Forms, Trials int
	Differences   []Difference
	// Assumptions says what became of each thing that the emulator assumes of tensor maps.
	Assumptions [][]string
}

// comparison is safe for concurrent use.
type comparison struct {
	device, emulator driver.Context
	header           string

	mu     sync.Mutex
	report Report
}

// Compare tries the forms that the device and its driver's CUDA version have. It tries only
// one in every stride, which is 1 for all.
func Compare(device driver.Context, cudaVersion, stride int) (Report, error) {
	machine, err := emu.Open(emu.Options{Checks: emu.NoChecks})
	if err != nil {
		return Report{}, err
	}
	c := &comparison{device: device, header: header(device.Info(), cudaVersion)}
	if c.emulator, err = machine.Open(0); err != nil {
		return Report{}, err
	}
	defer c.emulator.Close()
	c.report.Target = strings.Join(strings.Fields(c.header)[:4], " ")

	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var batch []statement
	flush := func() {
		full := batch
		group.Go(func() error { return c.compare(full) })
		batch = nil
	}
	for i, s := range statements() {
		if i%stride == 0 && c.has(s) {
			if batch = append(batch, s); len(batch) == formsPerModule {
				flush()
			}
		}
	}
	flush()
	if err = group.Wait(); err == nil {
		err = c.checkAssumptions(cudaVersion)
	}
	c.report.sort()
	return c.report, err
}

// header asks for all that the device and its driver have, as far as the emulator goes.
func header(info *driver.Info, cudaVersion int) string {
	// CUDA 11.n has PTX 7.n, and 12.n has 8.n up to 12.5. The next that a release has is 8.7, in 12.8.
	version := min(10*(cudaVersion/1000-4)+cudaVersion%1000/10, 87)
	if version == 86 || cudaVersion == 12070 {
		version = 85
	}
	chip := min(10*info.Major+info.Minor, 90)
	return fmt.Sprintf(".version %d.%d\n.target sm_%d\n.address_size 64\n", version/10, version%10, chip)
}

// has reports whether a statement is valid under the header. The emulator's tests compare
// that with ptxas.
func (c *comparison) has(s statement) bool {
	m, err := c.emulator.LoadModule([]byte(c.header+".entry k() {\n"+forms.Registers+s.text+"}"), -1)
	return err == nil && c.emulator.UnloadModule(m) == nil
}

// module has a kernel for each statement: k0, k1 and so on.
func (c *comparison) module(batch []statement) string {
	parts := []string{c.header}
	for i, s := range batch {
		parts = append(parts, forms.Entry(fmt.Sprint("k", i), s.text, s.operands[0], 0))
	}
	return strings.Join(parts, "")
}

// compare halves a batch that the driver refuses, until it has the form to blame.
func (c *comparison) compare(batch []statement) error {
	if len(batch) == 0 {
		return nil
	}
	text := c.module(batch)
	theirs, err := c.device.LoadModule([]byte(text), -1)
	switch {
	case driver.CodeOf(err) != driver.ErrInvalidPTX:
	case len(batch) == 1:
		c.add(Difference{Form: batch[0].text, Example: "the driver refuses it: " + err.Error(), Trials: trialsPerForm})
		return nil
	default:
		if err := c.compare(batch[:len(batch)/2]); err != nil {
			return err
		}
		return c.compare(batch[len(batch)/2:])
	}
	if err != nil {
		return err
	}
	ours, err := c.emulator.LoadModule([]byte(text), -1)
	if err != nil {
		return err
	}
	defer c.emulator.UnloadModule(ours) //nolint:errcheck // The handle is good.
	for i, s := range batch {
		name, trials := fmt.Sprint("k", i), s.trials()
		got, err := runTrials(c.device, theirs, name, trials)
		if err != nil {
			return fmt.Errorf("running %s on the device: %w", s.text, err)
		}
		want, err := runTrials(c.emulator, ours, name, trials)
		if err != nil {
			return fmt.Errorf("running %s on the emulator: %w", s.text, err)
		}
		c.add(s.differences(trials, got, want)...)
	}
	return nil
}

// add counts a form.
func (c *comparison) add(differences ...Difference) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report.Forms++
	c.report.Trials += trialsPerForm
	c.report.Differences = append(c.report.Differences, differences...)
}

// trials returns operands that favour the edges of their types, the same on every run.
func (s statement) trials() []forms.Trial {
	random, trials := rand.New(rand.NewPCG(1, uint64(len(s.text)))), make([]forms.Trial, trialsPerForm)
	for i := range trials {
		t := &trials[i]
		t.Active, t.Flag = 1, random.Uint32N(2)
		for j, kind := range s.operands[1:] {
			t.Operands[j] = forms.RandomOperand(random, kind)
		}
		if i%8 == 0 && len(s.operands) > 2 {
			t.Operands[1] = t.Operands[0]
		}
	}
	return trials
}

func runTrials(ctx driver.Context, m driver.Module, name string, trials []forms.Trial) ([]forms.Trial, error) {
	data, err := binary.Append(nil, binary.LittleEndian, trials)
	if err == nil {
		err = withBuffer(ctx, data, func(p driver.Ptr) error {
			return launch(ctx, m, name, trialsPerForm, binary.LittleEndian.AppendUint64(nil, uint64(p)))
		})
	}
	if err != nil {
		return nil, err
	}
	results := make([]forms.Trial, len(trials))
	_, err = binary.Decode(data, binary.LittleEndian, results)
	return results, err
}
