package tool

import (
	"bytes"
	"sync"
)

// Sheet takes the notes of one attempt to fit a result. Only those of the attempt that is chosen are kept.
type Sheet struct {
	Notes
	position any
}

// Next marks the result as incomplete and gives it a cursor, from which Call.Resume reads position back.
// Keep position small: the caller has to repeat it.
func (s *Sheet) Next(position any) {
	s.position = position
	s.change(func(said *said) { said.truncated = true })
}

// Fit returns render(n) for the largest n up to total whose result is within budget, and never for less than one
// item, so that paging always advances. render may run several times, and says on its sheet what n leaves out.
// Write all other notes before calling Fit, and change none of the lists or maps that it returns.
func Fit[Out any](call *Call, total int, render func(n int, sheet *Sheet) Out) (Out, error) {
	const firstGuess, guessesBeforeHalving = 200, 4
	var best attempt[Out]
	fits, tooMany := -1, total+1
	least, cursors := min(1, total), sync.OnceValue(call.cursors)
	for n, tries := min(total, firstGuess), 1; ; tries++ {
		tried, err := try(call, cursors, n, n == total, render)
		if err != nil {
			return tried.out, err
		}
		if tried.size <= call.budget || n == least {
			best, fits = tried, n
		} else {
			tooMany = n
		}
		if fits+1 == tooMany {
			break
		}
		// Sizes are close to linear in n, so scaling nearly always lands next to the answer.
		n = n * call.budget / tried.size
		if tries > guessesBeforeHalving {
			n = (fits + tooMany) / 2
		}
		n = min(max(n, fits+1, least), tooMany-1)
	}
	call.change(func(s *said) { *s = best.said })
	call.next, call.fitted = best.next, fitted{best.out, best.opening}
	return best.out, nil
}

// Room is how many bytes of the budget are left beside some data and the notes so far.
func (c *Call) Room(data any) (int, error) {
	encoded, err := c.wrap(data, c.snapshot(), c.next).encode()
	return c.budget - len(encoded) - statsSlack, err
}

type fitted struct {
	data any
	// opening is the result up to the end of its data, with room for the rest. It is nil if that is over the budget.
	opening []byte
}

type attempt[Out any] struct {
	opening []byte
	out     Out
	said    said
	next    string
	size    int
}

// Bounded is data that can tell, without being encoded, how many bytes it takes at least. Fit then encodes
// only what may fit.
type Bounded interface{ LeastBytes() int }

// try gives the exact size, unless it has all items and they plainly fit, or they plainly do not.
func try[Out any](
	call *Call, cursors func() cursors, n int, isAll bool, render func(int, *Sheet) Out,
) (tried attempt[Out], err error) {
	sheet := &Sheet{Notes: Notes{said: call.snapshot()}}
	tried.out = render(n, sheet)
	if sheet.position != nil {
		if !sheet.snapshot().hasHintsBeyond(call.snapshot()) {
			sheet.Hint("There is more: call again with cursor set to next.")
		}
		if tried.next, err = cursors().seal(call.window, sheet.position); err != nil {
			return tried, err
		}
	}
	tried.said = sheet.snapshot()
	frame := frame{around: call.wrap(nil, tried.said, tried.next), budget: call.budget, isExact: !isAll}
	if bounded, ok := any(tried.out).(Bounded); ok {
		if tried.size, err = frame.sizeWith(len(dataOpening) + bounded.LeastBytes()); err != nil || tried.size > call.budget {
			return tried, err
		}
	}
	scratch := scratches.Get().(*bytes.Buffer)
	defer release(scratch)
	scratch.WriteString(dataOpening)
	if err = encodeInto(call.running, scratch, tried.out); err != nil {
		return tried, err
	}
	if tried.size, err = frame.sizeWith(scratch.Len()); tried.size <= call.budget {
		tried.opening = append(make([]byte, 0, tried.size), scratch.Bytes()...)
	}
	return tried, err
}

const dataOpening = `{"data":`

// frame measures what follows a result's data, and encodes it at most once.
type frame struct {
	around envelope
	budget int
	// isExact is false where it is enough to know that the result fits.
	isExact bool
	rest    []byte
}

func (f *frame) sizeWith(opening int) (size int, err error) {
	if f.rest == nil {
		if most := opening + f.around.mostBytes() + statsSlack; !f.isExact && most <= f.budget {
			return most, nil
		}
		f.rest, err = f.around.appendRest(nil)
	}
	return opening + len(f.rest) + statsSlack, err
}

var scratches = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func release(scratch *bytes.Buffer) {
	const mostKept = 1 << 20
	scratch.Reset()
	if scratch.Cap() <= mostKept {
		scratches.Put(scratch)
	}
}

func (s said) hasHintsBeyond(before said) bool { return len(s.hints) > len(before.hints) }

// Paged returns one page of a list that the tool holds whole, in an order that is the same on every call.
// The page starts at the cursor, else at offset, and has limit items or as many as fit.
func Paged[Item, Out any](call *Call, items []Item, offset, limit int, render func(page []Item) Out) (Out, error) {
	if err := call.Resume(&offset); err != nil {
		return render(nil), err
	}
	call.Matched(len(items))
	if offset >= len(items) && len(items) > 0 {
		call.Hint("The page starts past the end: there are %d items.", len(items))
	}
	rest := items[min(offset, len(items)):]
	return Fit(call, min(limit, len(rest)), func(n int, sheet *Sheet) Out {
		if n < len(rest) {
			sheet.Next(offset + n)
		}
		return render(rest[:n])
	})
}
