package buffers

import (
	"slices"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// FreeEarly frees each buffer that stays in its block right after its last use. MLIR's
// pass would keep every layer of a model until the block ends; it gets the other buffers.
func (o *Owner) FreeEarly(e *mlirtext.Editor) { o.endLives(e, false) }

// FreeAfterTasks frees each buffer that would stay in its block, but for tasks that are not
// seen to be awaited. Whichever finishes last, the block or a task, frees it.
func (o *Owner) FreeAfterTasks(e *mlirtext.Editor) {
	if e.Has("async.execute") {
		o.endLives(e, true)
	}
}

func (o *Owner) endLives(e *mlirtext.Editor, withTasks bool) {
	f := newFlow(e.Module, o.fresh)
	lifeOf := o.lives(f)
	for op := range e.Ops("memref.alloc", "func.call") {
		if !o.obtains(op) {
			continue
		}
		// The results of a call are freed together or not at all, as the pass does.
		var lives []*life
		for _, buffer := range f.results(op) {
			lives = append(lives, lifeOf(buffer))
		}
		if slices.Contains(lives, nil) || withTasks != slices.ContainsFunc(lives, func(l *life) bool { return len(l.tasks) > 0 }) {
			continue
		}
		for _, l := range lives {
			l.end(e)
		}
	}
}

// life says until when a buffer that stays in its block is in use.
type life struct {
	buffer value
	last   *mlirtext.Op   // of the buffer's block; nothing behind it uses the buffer
	tasks  []*mlirtext.Op // that use it, and may run for longer
}

// lives returns a function that gives the life of a buffer, or nil if it escapes or is freed already.
func (o *Owner) lives(f *flow) func(buffer value) *life {
	kept, inTasks := o.escapes(f)
	unavailable, outlasted := reach(append(kept, f.freed()...), f.backward), reach(inTasks, f.backward)
	return func(buffer value) *life {
		if kind := mlirtext.ParseShaped(buffer.Type()); unavailable[buffer] || kind.Kind != "memref" || kind.Unranked() || len(kind.Extras) > 0 {
			return nil
		}
		return f.lifeOf(buffer, outlasted[buffer])
	}
}

// lifeOf returns nil if the buffer leaves its block, or if work that goes on uses it. With
// countTasks, that work may be tasks of the buffer's own function.
func (f *flow) lifeOf(buffer value, countTasks bool) *life {
	l, function := &life{buffer: buffer, last: buffer.Op}, buffer.Op.Function()
	for v := range reach([]value{buffer}, f.forward) {
		for _, user := range v.Users {
			if countTasks && (v.Op == function || user.Function() != function && user.Inside("async.execute") != nil) {
				return nil // the task is in another call, which has no counter
			}
			if user.Function() != function {
				continue // a callee is done with it when it returns, unless it escapes
			}
			here := user.In(buffer.Block)
			if here == nil || here.EndsBlock || countTasks && here.Precedes(buffer.Op) {
				return nil
			}
			for outer := user; outer != here.Parent; outer = outer.Parent {
				if countTasks && outer.Is("async.execute") {
					l.tasks = append(l.tasks, outer)
				} else if f.startsWork(outer) {
					return nil
				}
			}
			if l.last.Precedes(here) {
				l.last = here
			}
		}
	}
	slices.SortFunc(l.tasks, (*mlirtext.Op).Compare)
	l.tasks = slices.Compact(l.tasks)
	return l
}

// end adds the frees. The block and each task that it starts count as one user of the buffer.
func (l *life) end(e *mlirtext.Editor) {
	op := l.buffer.Op
	free := func(name, kind string) string {
		return mlirtext.Parts{Name: "memref.dealloc", Operands: []string{name}, OperandTypes: []string{kind}, Location: op.Loc()}.String()
	}
	if len(l.tasks) == 0 {
		e.After(l.last, free(l.buffer.Name, l.buffer.Type()))
		return
	}
	const counter = "memref<i64>"
	start := e.Code("users", op)
	users := start.Let("memref.alloc() : %s", counter)
	start.Do("memref.store %s, %s[] : %s", start.Let("arith.constant 1 : i64"), users, counter)
	e.After(op, start.String())
	count := func(change int) string {
		c := e.Code("count", op)
		old := c.Let("memref.atomic_rmw addi %s, %s[] : (i64, %s) -> i64", c.Let("arith.constant %d : i64", change), users, counter)
		if change < 0 {
			c.Add("scf.if %s {", c.Let("arith.cmpi eq, %s, %s : i64", old, c.Let("arith.constant 1 : i64")))
			c.Do("%s\n%s\n}", free(l.buffer.Name, l.buffer.Type()), free(users, counter))
		}
		return c.String()
	}
	for _, task := range l.tasks {
		e.Before(task, count(+1))
		e.Before(task.Blocks[0].Last(), count(-1))
	}
	e.After(l.last, count(-1))
}

// freed returns the buffers that something already frees.
func (f *flow) freed() (list []value) {
	for op := range f.Ops("memref.dealloc") {
		list = append(list, f.operands(op)...)
	}
	return list
}

// notOursToFree returns the buffers that escape, and those that something already frees.
func (o *Owner) notOursToFree(f *flow) values {
	kept, inTasks := o.escapes(f)
	return reach(slices.Concat(kept, inTasks, f.freed()), f.backward)
}
