package tablefile

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/gamelan-dataflow/gamelan/internal/batch"
	"github.com/gamelan-dataflow/gamelan/internal/columns"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// inferable lists the types that a column may be found to have, the narrowest first.
var inferable = []rel.Kind{rel.Bool, rel.Int64, rel.Decimal, rel.Float64, rel.Date, rel.Timestamp, rel.TimestampTZ}

// guess narrows down a column's type. It asks the parsers that will read the
// column, so the values that it has seen cannot fail later.
type guess struct {
	fitting []*parser
	scratch batch.Vector
	digits  bool // whether any value had one
	floaty  bool // whether one was spelled as only floats are

	code    string // the first value that may as well be a code, such as 1E5
	numeric bool   // whether anything shows that it is not

	looks looks

	values, bytes float64
	distinct      map[uint64]bool // of the first values, whether each was seen only once
	hashed        float64
}

func newGuess(style columns.Style) *guess {
	style.Doubtful = false // so that reading fails, and says why
	g := &guess{distinct: map[uint64]bool{}}
	for _, kind := range inferable {
		g.fitting = append(g.fitting, newParser(column{Field: rel.Field{Type: kind.Type()}}, style))
	}
	return g
}

// keep rules out the kinds that fits does not accept.
func (g *guess) keep(fits func(rel.Kind) bool) {
	g.fitting = slices.DeleteFunc(g.fitting, func(p *parser) bool { return !fits(p.Type.Kind) })
}

// startFrom rules out the types that cannot hold all values of a kind.
func (g *guess) startFrom(kind rel.Kind) {
	g.digits, g.numeric = true, kind != rel.Int64
	g.keep(func(k rel.Kind) bool {
		return k == kind || k > kind && k.Number() && kind.Number() || k == rel.Timestamp && kind == rel.Date
	})
}

// see takes in a value that is not NULL.
func (g *guess) see(text string) {
	const mostHashed = 4096
	if g.values, g.bytes = g.values+1, g.bytes+float64(len(text)); g.hashed < mostHashed {
		hash := xxh3.HashString(text)
		_, again := g.distinct[hash]
		g.distinct[hash], g.hashed = !again, g.hashed+1
	}
	if g.looks.see(text); len(g.fitting) == 0 {
		return
	}
	g.fitting = slices.DeleteFunc(g.fitting, func(p *parser) bool { return !g.fits(p, text) })
	var room [48]byte
	g.digits = g.digits || strings.ContainsAny(text, "0123456789")
	if g.code == "" && likeCode(text) {
		g.code = strings.Clone(text)
	}
	g.numeric = g.numeric || strings.ContainsFunc(text, func(r rune) bool { return !strings.ContainsRune(" 0123456789eE", r) })
	g.floaty = g.floaty || strings.ContainsAny(text, "eE") ||
		len(text) > floatDigits && strings.ContainsAny(text, ".,") && len(significant(room[:0], text)) > floatDigits
}

// likeCode reports whether a number is an exponent between digits and nothing else.
func likeCode(number string) bool {
	rest := strings.Trim(number, " 0123456789")
	return rest == "e" || rest == "E"
}

// coded reports whether a column could be read as numbers, but has no mark or sign to say that it is.
func (g *guess) coded() bool { return len(g.fitting) > 0 && g.code != "" && !g.numeric }

// doubt says why a column that is text may be meant as something else, or returns "".
func (g *guess) doubt(format Format) string {
	if g.coded() {
		return columns.Quote(g.code) + " may be a code or a number; table.WithTypes can say which"
	}
	return g.looks.doubt(format)
}

func (g *guess) fits(p *parser, text string) bool {
	v := &g.scratch
	*v = batch.Vector{Type: p.Type, Ints: v.Ints[:0], Floats: v.Floats[:0], Scales: v.Scales[:0]}
	return p.add(v, text) == nil
}

// parser returns that of the best type, or nil for text.
func (g *guess) parser() *parser {
	if g.values == 0 || len(g.fitting) == 0 || !g.digits && g.fitting[0].Type.Kind != rel.Bool {
		return nil // words such as "Nan" and "inf" alone are not numbers
	}
	if g.coded() {
		return nil
	} else if g.floaty && g.fitting[0].Type.Kind == rel.Decimal && len(g.fitting) > 1 && g.fitting[1].Type.Kind == rel.Float64 {
		return g.fitting[1]
	}
	return g.fitting[0]
}

func (g *guess) best() rel.Type {
	if p := g.parser(); p != nil {
		return p.Type
	}
	return rel.Text.Type()
}

// stats scales what was seen in some rows to all of them.
func (g *guess) stats(seen, all float64) rel.FieldStats {
	s := rel.FieldStats{Width: 8}
	if g.values == 0 {
		return s
	}
	if s.NullShare = max(0, 1-g.values/seen); g.parser() == nil {
		s.Width = 4 + g.bytes/g.values
	}
	once := 0.0
	for _, single := range g.distinct {
		if single {
			once++
		}
	}
	// The estimator of Haas and Stokes, which PostgreSQL's ANALYZE uses too.
	n := g.hashed
	s.Distinct = n * float64(len(g.distinct)) / (n - once + once*n/max(n, all*(1-s.NullShare)))
	return s
}
