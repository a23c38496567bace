package serde

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

func isGzip(data []byte) bool { return len(data) >= 2 && data[0] == 0x1f && data[1] == 0x8b }

// inflater reads gzip as Java's GZIPInputStream does: members may follow each other, and whatever follows the last
// one is ignored. Each member's CRC-32 and size are checked at its end.
type inflater struct {
	stored bytes.Reader
	member gzip.Reader
	window [64 << 10]byte // the scanner's buffer
}

func (z *inflater) open(data []byte) error {
	z.stored.Reset(data)
	if err := z.nextMember(); err != nil {
		return gzipError(err)
	}
	return nil
}

func (z *inflater) nextMember() error {
	err := z.member.Reset(&z.stored)
	z.member.Multistream(false)
	return err
}

// Read returns io.EOF itself only after a complete, verified stream.
func (z *inflater) Read(p []byte) (int, error) {
	n, err := z.member.Read(p)
	switch {
	case err == nil:
		return n, nil
	case !errors.Is(err, io.EOF):
		return n, gzipError(err)
	case z.stored.Len() > 0 && z.nextMember() == nil:
		return n, nil
	}
	return n, io.EOF
}

func gzipError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("gzip is truncated: %w", io.ErrUnexpectedEOF)
	}
	return fmt.Errorf("gzip is corrupt: %w", err)
}
