package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// visitor is as near to a person as a log comes.
type visitor struct{ Host, Agent string }

// hit is one request.
type hit struct {
	Visitor visitor
	Time    time.Time
	Method  string
	Page    string // the path, without its query
	Status  int
	Bytes   int64
}

// parse reads a line in the combined format of Apache and nginx:
//
//	host ident user [time] "method target protocol" status bytes "referer" "agent"
func parse(line rdd.Line) (h hit, err error) {
	s := scanner{rest: line.Text}
	h.Visitor.Host = s.until(" ", "the user")
	s.until(" [", "the time")
	when := s.until("]", "the end of the time")
	request := s.quoted("the request")
	s.until(" ", "the status")
	status, size := s.until(" ", "the size"), s.until(` "`, "the referer")
	s.closing("the referer")
	h.Visitor.Agent = strings.ToValidUTF8(s.quoted("the user agent"), "\ufffd")
	if s.err != nil {
		return h, s.err
	}

	if h.Time, err = time.Parse("02/Jan/2006:15:04:05 -0700", when); err != nil {
		return h, fmt.Errorf("%q is not a time", when)
	}
	h.Time = h.Time.UTC()
	if h.Status, err = strconv.Atoi(status); err != nil {
		return h, fmt.Errorf("%q is not a status", status)
	}
	if size != "-" {
		if h.Bytes, err = strconv.ParseInt(size, 10, 64); err != nil {
			return h, fmt.Errorf("%q is not a size", size)
		}
	}
	method, target, ok := strings.Cut(request, " ")
	if !ok {
		return h, fmt.Errorf("%q is not a request", request)
	}
	if end := strings.IndexAny(target, "? "); end >= 0 {
		target = target[:end]
	}
	h.Method, h.Page = method, strings.ToValidUTF8(target, "\ufffd")
	return h, nil
}

// scanner takes a line apart from left to right, and keeps its first error.
type scanner struct {
	rest string
	err  error
}

func (s *scanner) until(mark, next string) (text string) {
	text, rest, found := strings.Cut(s.rest, mark)
	if s.rest = rest; !found && s.err == nil {
		s.err = errors.New("the line ends before " + next)
	}
	return text
}

func (s *scanner) quoted(what string) string {
	s.until(`"`, what)
	return s.closing(what)
}

// closing returns the text up to a quote that no backslash escapes.
func (s *scanner) closing(what string) string {
	for i := 0; i < len(s.rest); i++ {
		switch s.rest[i] {
		case '\\':
			i++
		case '"':
			text := s.rest[:i]
			s.rest = s.rest[i+1:]
			return text
		}
	}
	if s.err == nil {
		s.err = errors.New("the line ends inside " + what)
	}
	return ""
}
