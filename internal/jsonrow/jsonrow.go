// Package jsonrow converts between a line of JSON and a row, and words what is
// wrong with a line. The parsing is that of the standard library's second JSON
// package, which Go 1.26 has only as a module.
//
// It is an engine part, not offered to users: it may change in any release.
package jsonrow

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/gamelan-dataflow/gamelan/internal/columns"
)

// options keep the meaning that encoding/json gives to types and tags, but not
// its leniency towards duplicate members and invalid UTF-8.
var options = json.JoinOptions(
	json.MatchCaseInsensitiveNames(true), json.Deterministic(true),
	json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true),
	jsonv1.FormatDurationAsNano(true), jsonv1.FormatByteArrayAsArray(true),
	jsonv1.OmitEmptyWithLegacySemantics(true), jsonv1.StringifyWithLegacySemantics(true),
)

// Decoder decodes lines into rows of type T. Its zero value is ready.
type Decoder[T any] struct {
	buf []byte
	row T
}

// Decode returns a line's row, or else the path of the member at fault, if one is.
func (d *Decoder[T]) Decode(line string) (row T, member string, err error) {
	// Files that were joined end to end have byte order marks inside.
	line = strings.TrimPrefix(line, "\ufeff")
	d.buf, d.row = append(d.buf[:0], line...), row
	if err := json.Unmarshal(d.buf, &d.row, options); err != nil {
		member, err = Explain(line, err)
		return row, member, err
	}
	if strings.TrimSpace(line) == "null" && reflect.TypeFor[T]().Kind() == reflect.Struct {
		return row, "", errors.New("the line is null, and not an object")
	}
	return d.row, "", nil
}

// OneALine is the advice for a line that is not one whole value.
const OneALine = " (JSON Lines has one whole value on each line: `jq -c .` rewrites indented values so, and `jq -c '.[]'` an array)"

// Explain words an error of decoding a line, and finds the member at fault, if one is.
func Explain(line string, err error) (member string, reason error) {
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		switch {
		case errors.Is(e.Err, jsontext.ErrDuplicateName):
			return path(e.JSONPointer), errors.New("the member is given twice")
		case strings.Contains(e.Err.Error(), "max depth"):
			return "", errors.New("the JSON is nested deeper than the limit of 10,000")
		case errors.Is(e.Err, io.ErrUnexpectedEOF):
			return "", errors.New("the line ends inside a JSON value" + OneALine)
		}
		return "", fmt.Errorf("invalid JSON at byte %d of the line: %w", e.ByteOffset+1, e.Err)
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return "", err
	}
	value := kinds[e.JSONKind]
	if len(e.JSONValue) > 0 {
		value = fmt.Sprintf("%.60s", e.JSONValue)
	}
	switch member = path(e.JSONPointer); {
	case member == "" && strings.HasPrefix(strings.TrimSpace(line), "[") && e.JSONKind == '[':
		return "", fmt.Errorf("an array is not a value of type %v%s", e.GoType, OneALine)
	case errors.Is(e.Err, strconv.ErrRange):
		return member, fmt.Errorf("%s does not fit in %v", value, e.GoType)
	case e.Err == nil || errors.Is(e.Err, strconv.ErrSyntax):
		return member, fmt.Errorf("%s is not a value of type %v", value, e.GoType)
	}
	return member, fmt.Errorf("%s is not a value of type %v: %.200s", value, e.GoType, e.Err.Error())
}

var kinds = map[jsontext.Kind]string{
	0: "the value", 'n': "null", 'f': "false", 't': "true", '"': "a string", '0': "a number", '{': "an object", '[': "an array",
}

func path(p jsontext.Pointer) string {
	return fmt.Sprintf("%.200s", strings.Join(slices.Collect(p.Tokens()), "."))
}

// Writer writes rows of type T, one a line.
type Writer[T any] struct {
	out     *jsontext.Encoder
	leftOut []string // the members that say where a row came from
	row     T
}

// NewWriter fails if T's gamelan tags are wrong.
func NewWriter[T any](w io.Writer) (*Writer[T], error) {
	t := reflect.TypeFor[T]()
	special, err := columns.Special(t)
	writer := &Writer[T]{out: jsontext.NewEncoder(w)}
	for _, f := range slices.Concat(special.Files, special.Folders) {
		if name, _, _ := strings.Cut(t.FieldByIndex(f.Index).Tag.Get("json"), ","); name == "" {
			writer.leftOut = append(writer.leftOut, f.GoName)
		} else if name != "-" {
			writer.leftOut = append(writer.leftOut, name)
		}
	}
	return writer, err
}

// Write writes a row.
func (w *Writer[T]) Write(row T) error {
	if w.row = row; len(w.leftOut) == 0 {
		return json.MarshalEncode(w.out, &w.row, options)
	}
	object, err := json.Marshal(&w.row, options)
	if err != nil {
		return err
	}
	return w.copyWithout(jsontext.NewDecoder(bytes.NewBuffer(object)))
}

// copyWithout copies an object, less the members that are left out.
func (w *Writer[T]) copyWithout(in *jsontext.Decoder) error {
	if in.PeekKind() != '{' {
		return w.copyValue(in)
	}
	for {
		token, err := in.ReadToken()
		switch {
		case err != nil:
		case token.Kind() != '"':
			err = w.out.WriteToken(token)
		case slices.Contains(w.leftOut, token.String()):
			err = in.SkipValue()
		default:
			if err = w.out.WriteToken(token); err == nil {
				err = w.copyValue(in)
			}
		}
		if err != nil || in.StackDepth() == 0 {
			return err
		}
	}
}

func (w *Writer[T]) copyValue(in *jsontext.Decoder) error {
	value, err := in.ReadValue()
	if err != nil {
		return err
	}
	return w.out.WriteValue(value)
}

// Close does nothing: a file ends with its last row.
func (w *Writer[T]) Close() error { return nil }
