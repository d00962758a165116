package sqlgen

import "strings"

// A form is SQL with holes. {class} takes an expression of the class, {a|b} one of
// the words, and {@name} one of the named list's. {.class} takes a column or a
// constant, and {.} repeats that. {T} is the form's own class or, in a boolean form,
// any one class.

func lines(text string) []string {
	forms := strings.Split(strings.TrimSpace(text), "\n")
	for i, form := range forms {
		forms[i] = strings.TrimSpace(form)
	}
	return forms
}

var lists = map[string][]string{
	"compare": strings.Fields("= = <> < <= > >="),
	"pattern": {"'a%'", "'A%'", "'%a'", "'%b%'", "'a_b'", `'a\_b'`, `'a\%'`, `'a\\%'`, "'_'", "'%'", "''", "'a'", "'a '", "'% '", "'a%b%'", "'é'", "'__'", "'a___'", "'[a]%'", "'*'"},
	"regexp":  {"'^a'", "'b$'", "'[A-Z]'", "'^.$'", "'a.b'", "'^(a|b)+$'", `'\d'`, "'^ *$'"},
	"word":    {"''", "' '", "'a'", "'A'", "'a '", "'ab'", "'b'", "'é'", "','"},
	"count":   strings.Fields("0 1 1 2 3 6"),
	"place":   strings.Fields("-2 -1 0 1 2 3"),
	"span": {
		"interval '1 day'", "interval '1 month'", "interval '-1 year'", "interval '36 hours'", "interval '1 month 1 day 00:00:00.5'", "interval '90' day",
	},
	"datepart": strings.Fields("year quarter month week day dow isodow doy isoyear decade century"),
	"timepart": strings.Fields("year month day hour minute dow doy"),
	"unit":     strings.Fields("'year' 'quarter' 'month' 'week' 'day' 'hour' 'minute' 'second'"),
}

// common are the forms of every class.
var common = lines(`
	coalesce({T}, {T})
	nullif({T}, {T})
	case when {boolean} then {T} else {T} end
	case when {boolean} then {T} when {boolean} then {T} end
	case {small} when {small} then {T} else {T} end
	{greatest|least}({T}, {T})`)

// total are the forms that give one exact value, whatever their holes hold.
//
// The engine takes varchar for text, which PostgreSQL does except against a char(n).
// That documented departure is the reason for the cast in their comparison.
var total = map[class][]string{
	small: lines(`
		({small} {+|-} {small})
		({small} {+|-} {small})
		({small} * {2|3|-1})
		({small} {/|%} {2|3|-2})
		({small} {/|%} nullif({small}, 0))
		case when {.small} <> 0 then 7 / {.} end
		({integer} % {2|7|-3})
		{abs|-}({small})
		cast({small} as {integer|bigint})
		cast({money} as {integer|bigint})
		cast({boolean} as integer)
		{length|octet_length}({text})
		{length|octet_length}({char})
		length({bytes})
		position({text} in {text})
		cast(extract({@datepart} from {date}) as integer)
		cast(extract({@timepart} from {timestamp}) as integer)
		cast(extract({@timepart} from {zoned}) as integer)`),
	integer: lines(`
		{small}
		({integer} / {2|7|-3})
		cast({integer} as bigint)
		cast({numeric} / 1000 as bigint)
		({date} - {date})`),
	money: lines(`
		({money} {+|-} {money})
		({money} {+|-} {small})
		({money} * {2|0.5|-1.0})
		({money} % {2|0.3})
		{abs|-|floor|ceil|round|trunc|sign}({money})
		{round|trunc}({money}, {-1|0|1|3})
		cast({money} as numeric(14,1))
		cast({small} as numeric)
		cast(cast({money} as double precision) as numeric)
		extract(second from {timestamp})`),
	numeric: lines(`
		{money}
		cast({integer} as numeric)
		({numeric} {+|-} {money})
		{abs|-|floor|ceil|round}({numeric})
		round({numeric}, {-2|2})
		round({money} / nullif({money}, 0), 6)
		extract(epoch from {timestamp})`),
	quarter: lines(`
		({quarter} {+|-} {quarter})
		({quarter} * {2|-1})
		{abs|-|floor|ceil|round|trunc}({quarter})
		cast({small} as double precision)`),
	float: lines(`
		{quarter}
		{abs|-}({float})
		{floor|ceil|round|trunc|sign}({float})
		cast({integer} as {real|double precision})
		cast({numeric} as double precision)
		cast({float} as double precision)
		({quarter} / {3|10})`),
	text: lines(`
		({text} || {text})
		({text} || {small})
		concat({text}, {small}, {char})
		concat_ws({@word}, {text}, {text})
		{lower|upper|reverse|trim|ltrim|rtrim}({text})
		{btrim|ltrim|rtrim}({text}, {@word})
		substring({text} from {@place} for {@count})
		substr({text}, cast({small} % 5 as integer))
		{left|right}({text}, {@place})
		{left|right}({text}, cast({small} % 5 as integer))
		{lpad|rpad}({text}, {@count}, {@word})
		replace({text}, {@word}, {text})
		split_part({text}, {@word}, {1|2|-1})
		repeat({text}, {-1|0|2})
		md5({text})
		cast({char} as text)
		cast({text} as varchar(2))
		cast({integer} as text)
		cast({boolean} as text)
		cast({date} as text)
		cast({timestamp} as text)
		to_char({timestamp}, 'YYYY-MM-DD HH24:MI')`),
	char: lines(`
		cast({text} as char(4))
		cast({char} as char(4))`),
	boolean: lines(`
		({T} {@compare} {T})
		({T} {@compare} {T})
		({T} {@compare} {T})
		({.T} {@compare} {.T})
		({.T} {@compare} {.T})
		({.T} {@compare} {.T})
		({T} is {null|not null})
		({T} is {distinct|not distinct} from {T})
		({T} {in|not in} ({.T}, {.T}, {.T}))
		({T} {between|not between} {.T} and {.T})
		({boolean} {and|or} {boolean})
		({boolean} {and|or} {boolean})
		({boolean} {and|or} {boolean})
		(({.boolean} and {boolean}) or ({.} and {boolean}))
		(({.small} = {small} and {boolean}) or ({.} = {small} and {boolean}))
		(not {boolean})
		({boolean} is {true|not true|false|not false|unknown})
		({integer} {@compare} {numeric})
		({small} {@compare} {money})
		({small} {@compare} {0.5|1.0|-1.5|2.49})
		({integer} {@compare} {float})
		({money} {@compare} {float})
		({money} <= 0.06 + 0.01)
		({char} {@compare} cast({text} as text))
		({char} {@compare} {@word})
		({date} {@compare} {timestamp})
		({date} {@compare} {zoned})
		({timestamp} {@compare} {zoned})
		({timestamp} - {timestamp} {@compare} {@span})
		({text} {like|not like|ilike} {@pattern})
		({text} {like|not like|ilike} {@pattern})
		({char} {like|ilike} {@pattern})
		({text} like replace({text}, '\', ''))
		({text} {~|!~} {@regexp})
		starts_with({text}, {text})
		({.small} <> 0 and 6 / {.} > 1)
		({.small} = 0 or 6 % {.} = 0)
		case when {.small} = 0 then false else 6 / {.} > 2 end`),
	date: lines(`
		({date} {+|-} cast({small} % 400 as integer))
		cast({timestamp} as date)
		cast({zoned} as date)
		make_date(2024, 2, {1|29})`),
	timestamp: lines(`
		({timestamp} {+|-} {@span})
		({date} {+|-} {@span})
		date_trunc({@unit}, {timestamp})
		cast({date} as timestamp)
		cast({zoned} as timestamp)`),
	zoned: lines(`
		({zoned} {+|-} {@span})
		date_trunc({@unit}, {zoned})
		cast({timestamp} as timestamptz)`),
	bytes: lines(`({bytes} || {bytes})`),
}

// plain are forms that any database can run.
var plain = map[class][]string{
	small: {"{.small}", "coalesce({small}, {0|1})", "case when {boolean} then {small} else {0|1} end"},
	text:  {"{.text}", "coalesce({text}, {@word})"},
	boolean: lines(`
		({T} {@compare} {T})
		({.T} {@compare} {.T})
		({.small} {@compare} {0|1|2|3})
		({.small} {in|not in} (0, 1, {2|null}))
		({T} is {null|not null})
		({T} is {distinct|not distinct} from {T})
		({boolean} {and|or} {boolean})
		(({.small} = 1 and {boolean}) or ({.} = {0|1|2} and {boolean}))
		(not {boolean})`),
}

// fallible are the forms that give an exact value or fail.
var fallible = map[class][]string{
	small: lines(`
		({small} {/|%} {small})
		(cast({text} as integer) % 10)`),
	integer: lines(`
		({integer} {+|-|*|/|%} {integer})
		({integer} {+|-|*|/} {small})
		{abs|-}({integer})
		cast({integer} as {smallint|integer})
		cast({numeric} as {integer|bigint})
		cast({float} as {integer|bigint})`),
	money: lines(`
		cast({numeric} as numeric(4,1))
		({money} % {money})`),
	float: lines(`
		({float} {+|-|*|/} {float})
		cast({float} as real)
		sqrt({float})`),
	text: lines(`
		substr({text}, 1, cast({small} % 5 as integer))
		split_part({text}, 'a', cast({small} % 3 as integer))`),
	boolean: lines(`
		({small} / {small} {@compare} {small})
		({integer} {+|*} {integer} > 0)`),
}

// final are the forms that may fail, be rounded, or have a type of no class. Nothing
// is computed from them.
var final = lines(`
	({numeric} {*|/} {money})
	({money} {*|/} {money})
	({integer} / cast({money} as numeric))
	({numeric} {+|-|%} {numeric})
	{exp|ln|log10}({quarter})
	power({quarter}, {quarter})
	({timestamp} - {timestamp})
	({@span} * {small})
	date_part('epoch', {zoned})
	to_timestamp({small})`)

// aggregates gives the functions of each class of result, with a hole for the argument.
var aggregates = map[class][]string{
	small:   {"count({T})", "count({T})", "count(*)", "sum({small})"},
	money:   {"sum({money})"},
	numeric: {"sum({numeric})", "sum({integer})", "avg({small})", "avg({money})"},
	quarter: {"sum({quarter})"},
	float:   {"avg({quarter})"},
	boolean: {"bool_and({boolean})", "bool_or({boolean})"},
}

// finalAggregates may be rounded.
var finalAggregates = []string{
	"avg({integer})", "avg({numeric})", "var_samp({quarter})", "var_pop({quarter})", "stddev_samp({quarter})", "stddev_pop({quarter})",
}
