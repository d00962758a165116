package rel

// Func names a scalar function or an operator. Unless its comment says
// otherwise, it is NULL if any argument is, and has PostgreSQL's meaning.
//
// Where arguments must be alike, they have one Kind. Decimals may still differ
// in precision and scale, integers in width, and Chars in length. A Char that is
// given to a function of text has been cast to Text.
type Func string

// Logic and comparison. The compared arguments are alike.
const (
	And Func = "and" // two or more; three-valued
	Or  Func = "or"  // two or more; three-valued
	Not Func = "not"

	Equal          Func = "="
	NotEqual       Func = "<>"
	Less           Func = "<"
	LessOrEqual    Func = "<="
	Greater        Func = ">"
	GreaterOrEqual Func = ">="
	NotDistinct    Func = "is not distinct from" // never NULL
	IsNull         Func = "is null"              // never NULL
	In             Func = "in"                   // x, then zero or more candidates; false if there are none
)

// Choices. What they choose from has the call's type.
const (
	Case     Func = "case" // condition, value, …, and last the value otherwise; an arm not taken raises no error
	Coalesce Func = "coalesce"
	NullIf   Func = "nullif"
	Greatest Func = "greatest" // ignores NULLs
	Least    Func = "least"    // ignores NULLs
)

// Cast converts its argument to the call's type.
const Cast Func = "cast"

// Arithmetic, on numbers that are alike. Add and Subtract also take an interval
// after a timestamp or an interval, and an integer after a date; Subtract takes
// two dates or two timestamps; Multiply and Divide take a Float64 after an
// interval.
const (
	Add      Func = "+"
	Subtract Func = "-"
	Multiply Func = "*"
	Divide   Func = "/"
	Modulo   Func = "%"
	Negate   Func = "negate" // a number or an interval
	Abs      Func = "abs"

	// These take a Decimal or a Float64.
	Sign  Func = "sign"
	Floor Func = "floor"
	Ceil  Func = "ceil"
	Round Func = "round" // a Decimal may be followed by an integer of places
	Trunc Func = "trunc" // likewise

	// These take Float64s.
	Sqrt  Func = "sqrt"
	Power Func = "power"
	Exp   Func = "exp"
	Ln    Func = "ln"
	Log10 Func = "log10"
)

// Text. Positions count characters, from 1.
const (
	Like        Func = "like"  // a Text or a padded Char, and a pattern that escapes with a backslash
	ILike       Func = "ilike" // likewise
	Match       Func = "~"     // text, regular expression
	Append      Func = "||"    // two texts, or two Bytes
	Concat      Func = "concat"
	Length      Func = "length" // of text or Bytes
	OctetLength Func = "octet_length"
	Lower       Func = "lower"
	Upper       Func = "upper"
	Substring   Func = "substring" // text, from, and optionally a count
	LeftText    Func = "left"
	RightText   Func = "right"
	Trim        Func = "btrim" // text, characters
	TrimLeft    Func = "ltrim" // likewise
	TrimRight   Func = "rtrim" // likewise
	PadLeft     Func = "lpad"  // text, length, filling
	PadRight    Func = "rpad"  // likewise
	Replace     Func = "replace"
	Position    Func = "strpos" // text, what to find
	StartsWith  Func = "starts_with"
	SplitPart   Func = "split_part"
	Reverse     Func = "reverse"
	Repeat      Func = "repeat"
	MD5         Func = "md5"
	InitCap     Func = "initcap"
	Translate   Func = "translate"

	FirstMatch     Func = "first match"     // text, a constant regular expression; its first group, or NULL without a match
	ReplaceMatches Func = "replace matches" // text, a constant regular expression, a replacement, and 1, or -1 for all
)

// Dates and times.
const (
	Extract     Func = "extract"    // a constant field in lower case, and a date, timestamp or interval; a Decimal
	DateTrunc   Func = "date_trunc" // a constant field in lower case, and a timestamp
	MakeDate    Func = "make_date"
	ToTimestamp Func = "to_timestamp" // seconds since 1970, as a Float64
	ToChar      Func = "to_char"      // a timestamp, and a constant template
	ToDate      Func = "to_date"      // text, and a constant template
)

// AggFunc names an aggregate or a window function.
type AggFunc string

// Aggregates, which also serve over windows.
const (
	Count      AggFunc = "count" // of rows if it has no argument
	Sum        AggFunc = "sum"
	Avg        AggFunc = "avg"
	Min        AggFunc = "min"
	Max        AggFunc = "max"
	BoolAnd    AggFunc = "bool_and"
	BoolOr     AggFunc = "bool_or"
	VarSamp    AggFunc = "var_samp" // this and the next three take a Float64
	VarPop     AggFunc = "var_pop"
	StddevSamp AggFunc = "stddev_samp"
	StddevPop  AggFunc = "stddev_pop"
)

// Functions of windows only.
const (
	RowNumber  AggFunc = "row_number"
	Rank       AggFunc = "rank"
	DenseRank  AggFunc = "dense_rank"
	Ntile      AggFunc = "ntile" // a constant
	Lag        AggFunc = "lag"   // value, constant offset, default
	Lead       AggFunc = "lead"  // likewise
	FirstValue AggFunc = "first_value"
	LastValue  AggFunc = "last_value"
)
