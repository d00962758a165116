package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// rangedReader reads a file that is elsewhere, a range a request.
type rangedReader struct {
	ctx  context.Context
	file File
	get  func(from, to int64) (io.ReadCloser, error) // fails if the file has changed
}

func (r *rangedReader) ReadAt(p []byte, at int64) (int, error) {
	s := r.Section(at, at+int64(len(p)))
	defer s.Close()
	n, err := io.ReadFull(s, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

func (r *rangedReader) Section(from, to int64) io.ReadCloser {
	return &section{rangedReader: r, at: from, end: min(to, r.file.Size)}
}

func (r *rangedReader) Close() error { return nil }

// maxBreaks is how many answers in a row may break off before their first byte.
const maxBreaks = 8

// section asks for the rest of its range whenever an answer breaks off.
type section struct {
	*rangedReader
	at, end int64
	body    io.ReadCloser
}

func (s *section) Read(p []byte) (n int, err error) {
	if s.at >= s.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), s.end-s.at)]
	for range maxBreaks {
		if s.body == nil {
			body, err := s.get(s.at, s.end)
			if err != nil {
				return 0, err
			}
			s.body = body
		}
		n, err = s.body.Read(p)
		if s.at += int64(n); err != nil {
			s.Close()
		}
		if n > 0 || err == nil {
			return n, nil
		} else if s.ctx.Err() != nil {
			return 0, context.Cause(s.ctx)
		}
	}
	// The cause is not wrapped, since it may look like the end of the file.
	return 0, fmt.Errorf("reading %s keeps breaking off (%w): %s", s.file.Path, ErrTransient, err.Error())
}

func (s *section) Close() error {
	if s.body != nil {
		s.body.Close() // nothing that was read depends on it
		s.body = nil
	}
	return nil
}
