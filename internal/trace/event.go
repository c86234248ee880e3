package trace

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

// A crash stops the other threads between any two instructions, so an event cannot
// simply be copied into the file. It grows there instead. Each step is one 16-byte
// store, which adds a few bytes and whatever closes the event after them:
//
//	,{"ph":"M"}
//	,{"ph":"M","name":""}
//	,{"ph":"M","name":"saxpy"}
//
// The phase is stored last. Until then the event is metadata, which viewers skip.

// The phases of the Trace Event format.
const (
	metadata  = 'M'
	span      = 'X'
	flowStart = 's'
	flowEnd   = 'f'
)

type event struct {
	phase        byte
	name         string
	track        Track
	time, length Time
	flow         Flow
}

// step is what one instruction stores, on amd64 and on arm64.
type step [16]byte

func stepOf(text string) *step {
	s := blank
	copy(s[:], text)
	return &s
}

var (
	blank = step([]byte("                "))

	openEvent  = stepOf(",\n" + `{"ph":"M"}`)
	addName    = stepOf(`,"name":""}`)
	addProcess = stepOf(`","pid":1}`)
	addTrack   = stepOf(`,"tid":0}`)
	addTime    = stepOf(`,"ts":0}`)
	addLength  = stepOf(`,"dur":0}`)
	addKind    = stepOf(`,"cat":"token"}`)
	addBinding = stepOf(`,"bp":"e"}`)
	addFlow    = stepOf(`,"id":0}`)
	addDetails = stepOf(`,"args":{}}`)
	firstKey   = stepOf(`"":0}}`)
	laterKey   = stepOf(`,"":0}}`)
	textValue  = stepOf(`":""}}`)
)

// closer is up to eight bytes that end the event from some place in it.
type closer uint64

func closerOf(text string) closer { return closer(binary.LittleEndian.Uint64(stepOf(text)[:])) }

var (
	afterNumber       = closerOf(`}`)
	inName            = closerOf(`"}`)
	inKey             = closerOf(`":0}}`)
	inDetail          = closerOf(`"}}`)
	afterDetailNumber = closerOf(`}}`)
)

// maxText is where a name or a detail is cut.
const maxText = 4096

// maxBytes is at least what the event takes, with room for its last step.
func (e *event) maxBytes(details []Detail) int {
	const fixed, perDetail, perByte = 192, 32, len(`\u0000`)
	n := fixed + perByte*min(len(e.name), maxText)
	for i := range details {
		n += perDetail + perByte*(len(details[i].key)+min(len(details[i].text), maxText))
	}
	return n
}

// cursor is the blank space in which events grow.
type cursor struct {
	space []byte
	at    int // where the closer of the growing event begins
}

func (c *cursor) write(e *event, details []Detail) {
	phase := &c.space[c.at+len(",\n"+`{"ph":"`)]
	c.store(openEvent, len(",\n"+`{"ph":"M"`))
	c.store(addName, len(`,"name":"`))
	c.text(e.name, inName)
	c.store(addProcess, len(`","pid":1`))
	c.store(addTrack, len(`,"tid":`))
	c.number(uint64(e.track), afterNumber)
	c.store(addTime, len(`,"ts":`))
	c.microseconds(e.time)
	switch e.phase {
	case span:
		c.store(addLength, len(`,"dur":`))
		c.microseconds(e.length)
	case flowEnd:
		c.store(addBinding, len(`,"bp":"e"`))
		fallthrough
	case flowStart:
		c.store(addKind, len(`,"cat":"token"`))
		c.store(addFlow, len(`,"id":`))
		c.number(uint64(e.flow), afterNumber)
	}
	if slices.ContainsFunc(details, Detail.present) {
		c.details(details)
	}
	c.at += len("}")
	*phase = e.phase
}

func (c *cursor) details(details []Detail) {
	c.store(addDetails, len(`,"args":{`))
	key, opening := firstKey, len(`"`)
	for i := range details {
		d := &details[i]
		if !d.present() {
			continue
		}
		c.store(key, opening)
		key, opening = laterKey, len(`,"`)
		c.text(d.key, inKey)
		if d.isNumber {
			c.at += len(`":`)
			c.number(d.number, afterDetailNumber)
		} else {
			c.store(textValue, len(`":"`))
			c.text(d.text, inDetail)
			c.at += len(`"`)
		}
	}
	c.at += len("}")
}

// store takes a step, of which the first bytes will stay.
func (c *cursor) store(s *step, stay int) {
	value := *s // A copy that cannot overlap the file is moved by one instruction.
	*(*step)(c.space[c.at:]) = value
	c.at += stay
}

// add takes a step that adds the n low bytes of word, which has no others.
func (c *cursor) add(word uint64, n int, end closer) {
	const spaces = 0x2020202020202020
	var s step
	shift := uint(8 * n)
	binary.LittleEndian.PutUint64(s[:], word|uint64(end)<<shift)
	binary.LittleEndian.PutUint64(s[8:], uint64(end)>>(64-shift)|spaces<<shift)
	c.store(&s, n)
}

// text adds the inside of a string. No step ends within an escape or a character.
func (c *cursor) text(s string, end closer) {
	s = s[:min(len(s), maxText)]
	for len(s) > 0 {
		var word uint64
		n := 0
		for ; n < min(len(s), 8) && plain[s[n]]; n++ {
			word |= uint64(s[n]) << (8 * n)
		}
		used := n
		if n == 0 {
			word, n, used = escape(s)
		}
		c.add(word, n, end)
		s = s[used:]
	}
}

// plain marks the bytes that stand for themselves in a JSON string.
var plain = func() (table [256]bool) {
	for b := ' '; b < utf8.RuneSelf; b++ {
		table[b] = b != '"' && b != '\\'
	}
	return table
}()

// escape returns the n bytes that stand for the first character of s, and its length in s.
func escape(s string) (word uint64, n, used int) {
	const digits = "0123456789abcdef"
	var text [8]byte
	r, used := utf8.DecodeRuneInString(s)
	if r < utf8.RuneSelf {
		n = len(append(text[:0], '\\', 'u', '0', '0', digits[r>>4], digits[r&15]))
	} else {
		n = utf8.EncodeRune(text[:], r)
	}
	return binary.LittleEndian.Uint64(text[:]), n, used
}

// number replaces the 0 at the cursor.
func (c *cursor) number(value uint64, end closer) {
	const eightDigits = 1e8
	least := 1
	if value >= eightDigits {
		c.number(value/eightDigits, end)
		value, least = value%eightDigits, 8
	}
	word, n := decimal(uint32(value), least)
	c.add(word, n, end)
}

func (c *cursor) microseconds(t Time) {
	ns := uint64(max(t, 0))
	c.number(ns/1000, afterNumber)
	fraction, n := decimal(uint32(ns%1000), 3)
	c.add(fraction<<8|'.', n+1, afterNumber)
}

// decimal returns the digits of a value below 1e8, with the first in the low byte.
func decimal(value uint32, least int) (word uint64, n int) {
	for ; value > 0 || n < least; n++ {
		word, value = word<<8|uint64('0'+value%10), value/10
	}
	return word, n
}
