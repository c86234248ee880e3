package device

import (
	"maps"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
)

// A driver stream's priority is fixed when it is made. So each priority above the default
// has a few driver streams of its own, which only streams of that priority use.

// DriverStreamsPerPriority is how many those are. More streams than that queue behind each other.
const DriverStreamsPerPriority = 4

// byPriority is never changed once it is shared.
type byPriority map[int][]*driverStream

// GreatestPriority is the number of the most urgent priority. The default is 0, and
// lower numbers are more urgent.
func (d *Device) GreatestPriority() (int, error) {
	if err := d.Err(); err != nil {
		return 0, err
	}
	greatest, err := d.ctx.GreatestPriority()
	if err != nil {
		return 0, d.health.Explain(err, "asking for the range of stream priorities")
	}
	return greatest, nil
}

// NewPriorityStream is NewStream with a priority. The first stream of a priority makes
// its driver streams, which may wait for a running kernel.
func (d *Device) NewPriorityStream(priority int) (*Stream, error) {
	greatest, err := d.GreatestPriority()
	if err != nil {
		return nil, err
	}
	if priority < greatest || priority > 0 {
		return nil, driver.ErrInvalidValue.Errorf("the priority is %d; this device's are from 0, the default, to %d, the most urgent", priority, greatest)
	}
	if priority != 0 {
		if err := d.pool.createUrgent(d, priority); err != nil {
			return nil, err
		}
	}
	s := d.NewStream()
	s.priority = priority
	return s, nil
}

// Priority is the stream's priority.
func (s *Stream) Priority() int { return s.priority }

func (p *streamPool) createUrgent(d *Device, priority int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len((*p.urgent.Load())[priority]) < DriverStreamsPerPriority {
		if err := d.Err(); err != nil {
			return err
		}
		handle, err := d.ctx.CreatePriorityStream(priority)
		if err != nil {
			return d.health.Explain(err, "creating a driver stream of priority %d", priority)
		}
		ds := d.newDriverStream(handle, pooled)
		ds.priority = priority
		urgent := maps.Clone(*p.urgent.Load())
		urgent[priority] = append(slices.Clone(urgent[priority]), ds)
		p.urgent.Store(&urgent)
		p.all.Store(new(append(p.list(), ds)))
	}
	return nil
}

// searchUrgent is search for a stream with a priority.
func (p *streamPool) searchUrgent(s *Stream, anyWillDo bool) error {
	choices, turn := (*p.urgent.Load())[s.priority], p.searches.Add(1)
	if s.takeIdle(choices) {
		return nil
	}
	return s.share(choices, choices, turn, anyWillDo)
}
