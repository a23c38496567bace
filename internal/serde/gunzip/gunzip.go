// Package gunzip inflates gzip that is already in memory, into a window that the caller reads in place.
//
// Inflating is most of what a segment commit costs. A library's reader takes its input a byte at a time and keeps its
// output in a ring; with all input at hand and a flat window, the same work takes far less. BenchmarkInflate sets the two
// side by side. The formats are RFC 1952 and RFC 1951.
package gunzip

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"runtime"

	"github.com/klauspost/compress/gzip"
)

const (
	history = 32 << 10  // how far back a match may reach
	full    = 256 << 10 // the window slides once its text is this long
	slack   = 512       // room for the symbols that cross that mark, and for copies that are rounded up

	// slidesPerYield lets other goroutines run about once a millisecond. While every thread inflates, one that is ready
	// would otherwise wait 10 ms for Go to preempt it. One that waits on a socket still waits for Go's next poll.
	slidesPerYield = 12
)

var (
	errBlock    = errors.New("a block has an invalid header")
	errSymbol   = errors.New("a block has an invalid code")
	errDistance = errors.New("a match begins before the text")
)

// part is what a Reader expects next.
type part int

const (
	blockHeader part = iota
	storedBytes
	codedSymbols
	trailer
	nothing
)

// Reader reads gzip as Java's GZIPInputStream does: members may follow each other, and whatever follows the last one is
// ignored. Each member's CRC-32 and size are checked at its end.
type Reader struct {
	in     []byte
	bit    uint // the next one of in; past the end, all bits read as 0
	expect part

	last   bool   // the current block ends its member
	stored int    // bytes left in a block that is not compressed
	codes  *codes // of a block that is
	own    codes

	crc, size uint32 // of the member so far
	first     int    // where in the window the member begins, or 0 if it began earlier
	end       int    // of the text in the window
	window    [full + slack]byte
	slides    uint // how often the window has slid

	headerBytes bytes.Reader
	header      gzip.Reader // reads only headers
}

// Reset starts on data.
func (r *Reader) Reset(data []byte) error {
	r.in, r.bit, r.end = data, 0, 0
	return r.beginMember()
}

// Release lets go of the data, so that a Reader that is kept for reuse does not keep that too.
func (r *Reader) Release() {
	r.in = nil
	r.headerBytes.Reset(nil)
}

// Extend returns a text of at least n bytes that starts with the last unread bytes of the one before, which is no longer
// valid. If the data ends sooner, the error is io.EOF. Neither number may be over 32 KB. After any other
// error the Reader must be Reset.
func (r *Reader) Extend(unread, n int) ([]byte, error) {
	if r.end+n > full {
		r.slide()
		r.slides++
		if r.slides%slidesPerYield == 0 {
			runtime.Gosched()
		}
	}
	start := r.end - unread
	var err error
	for err == nil && r.end-start < n {
		err = r.step()
	}
	return r.window[start:r.end], err
}

// slide drops the text that no match can reach any more.
func (r *Reader) slide() {
	dropped := r.end - history
	copy(r.window[:], r.window[dropped:r.end])
	r.first = max(0, r.first-dropped)
	r.end = history
}

// step reads the next part, or as much of it as the window holds.
func (r *Reader) step() error {
	start := r.end
	var err error
	switch r.expect {
	case blockHeader:
		err = r.beginBlock()
	case storedBytes:
		err = r.copyStored()
	case codedSymbols:
		err = r.decode()
	case trailer:
		err = r.endMember()
	case nothing:
		return io.EOF
	}
	if r.bit > 8*uint(len(r.in)) {
		r.end = start
		return io.ErrUnexpectedEOF
	}
	r.crc = crc32.Update(r.crc, crc32.IEEETable, r.window[start:r.end])
	r.size += uint32(r.end - start)
	return err
}

func (r *Reader) beginMember() error {
	r.headerBytes.Reset(r.in[r.bit/8:])
	err := r.header.Reset(&r.headerBytes)
	if err != nil {
		r.expect = nothing
		return err
	}
	r.bit = 8 * uint(len(r.in)-r.headerBytes.Len())
	r.crc, r.size, r.first = 0, 0, r.end
	r.expect = blockHeader
	return nil
}

func (r *Reader) endMember() error {
	r.align()
	crc := r.take(32)
	size := r.take(32)
	if crc != uint(r.crc) || size != uint(r.size) {
		return gzip.ErrChecksum
	}
	r.expect = nothing
	if r.bit < 8*uint(len(r.in)) {
		_ = r.beginMember() // what is no member is ignored
	}
	return nil
}

// take reads a number of up to 32 bits.
func (r *Reader) take(bits uint) uint {
	value := peek(r.in, r.bit) & (1<<bits - 1)
	r.bit += bits
	return uint(value)
}

// align moves on to the start of a byte.
func (r *Reader) align() { r.bit = (r.bit + 7) &^ 7 }

// peek returns at least the next 57 bits, with the first as the lowest.
func peek(in []byte, bit uint) uint64 {
	i := bit / 8
	if i+8 <= uint(len(in)) {
		return binary.LittleEndian.Uint64(in[i:i+8]) >> (bit % 8)
	}
	var bits uint64
	for j := uint(len(in)); j > i; j-- {
		bits = bits<<8 | uint64(in[j-1])
	}
	return bits >> (bit % 8)
}
