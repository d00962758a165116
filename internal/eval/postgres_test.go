package eval_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

var (
	bools     = of("boolean", "t|f")
	smallints = of("smallint", "0|1|-1|7|-200|32767|-32768")
	integers  = of("integer", "0|1|-1|2|-7|46341|16777217|2147483647|-2147483648")
	bigints   = of("bigint", "0|1|-1|10|3037000500|-4294967296|9007199254740993|9223372036854775807|-9223372036854775808")
	counts    = of("integer", "0|1|2|3|7|-1|-2|-9")
	reals     = of("real", "0|-0|1|-1.5|2.5|0.1|0.0001|1e6|16777216|3.4e38|1e-45|NaN|Infinity|-Infinity")
	doubles   = of("double precision", "0|-0|1|-1|0.5|-2.5|3|0.1|1000|32767.5|2147483647.5|1e15|9223372036854775808|1e23|1.7e308|5e-324|NaN|Infinity|-Infinity")
	prices    = of("numeric(15,2)", "0|1|-1|0.05|0.07|2.5|-2.5|99.99|104949.50|9999999999999.99")
	wides     = of("numeric(38,10)", "0|1|-0.0000000001|922337203.6854775807|-922337203.6854775808|12345678901234567890.5|9999999999999999999999999999.9999999999")
	numerics  = of("numeric", "0|0.000|1|1.00|-1.5|0.055|10000|9999|0.33333333333333333333|9223372036854775807.5|1e-20|1e37|-99999999999999999999999999999999999999")
	texts     = of("text", `| |a|a |A|ab|abcabc| a,b,,c |Éé|日本語|a%_\b|1`)
	chars     = of("char(4)", "|a|A| a|ab|abca|é")
	byteas    = of("bytea", `|a|\x00|\xff00|\xc3a9`)
	dates     = of("date", "1970-01-01|1969-12-31|2000-02-29|2001-01-31|2021-01-03|2024-12-30|1900-03-01|0001-01-01|0001-12-31 BC|0101-06-13 BC|4714-11-24 BC|12345-11-22")
	farDates  = of("date", "294246-12-31|300000-01-01|5874897-12-31")
	stamps    = of("timestamp", "1970-01-01|1969-12-31 23:59:59.999999|2000-02-29 12:00|2001-01-31 00:30:01.5|2021-01-03 13:04:05.012345|0001-12-31 01:02:03 BC|0011-02-03 BC|4714-11-24 BC|200000-12-31 23:00")
	zoned     = of("timestamptz", "1970-01-01|2000-02-29 17:30+05:30|2001-01-31 23:00:00.25-08|0044-03-15 12:00 BC")
	intervals = of("interval", "0|1 day|24 hours|1 mon|30 days|-1 mon|1 year 2 mons -3 days 04:05:06.789|-25 mons +1 day -00:00:00.000001|100000 hours|1234 years|2000000000 days")

	numbers  = []domain{smallints, integers, bigints, reals, doubles, prices, wides, numerics}
	instants = []domain{dates, stamps, zoned}
	families = [][]domain{numbers, {texts, chars}, instants, {bools}, {byteas}, {intervals}}
)

func TestOperatorsAgreeWithPostgres(t *testing.T) {
	o := newOracle(t)
	for _, family := range families {
		for _, a := range family {
			o.check("a <> b; a <= b; a > b; a >= b; a is not distinct from b; least(a, b); a is null; a is not null", a, a)
			for _, b := range family {
				o.check("a = b; a < b; nullif(a, b)", a, b)
				if a.typ != b.typ && (a.typ == texts.typ || b.typ == texts.typ) {
					continue // a character without a length keeps no padding
				}
				o.check("greatest(a, b); coalesce(a, b); case when a > b then a else b end", a, b)
			}
		}
	}
	for _, a := range numbers {
		o.check("-a; abs(a); sign(a); floor(a); ceil(a); round(a); trunc(a)", a)
		for _, b := range numbers {
			o.check("a + b; a - b; a * b; a / b; a % b", a, b)
		}
	}
	for _, a := range []domain{prices, wides, numerics, integers} {
		o.check("round(a, b); trunc(a, b)", a, of("integer", "0|1|2|12|-1|-4|-37|-38|-39|-100"))
		o.check("round(a, 1); round(a, -1); trunc(a, 3); a < 0.055; a = 0.055; a <> 0.055; a >= -2.501; a > 1e30", a)
	}
	o.check("a * (1 - b) * (1 + c); a * b - c * 2 > a + 1", prices, prices, prices)
	o.check("a < b; a = b; a >= b", farDates, stamps)
}

func TestLogicAgreesWithPostgres(t *testing.T) {
	o := newOracle(t)
	o.check(`a and b and c; a or b or c; a and (b or not c); not (a and b) or c; (a or b) is not true; (a and b) = c;
		case when a then b when b then c end; coalesce(a and b, c)`, bools, bools, bools)
	o.check(`b <> 0 and a / b > 1; b = 0 or a / b > 1; case when b = 0 then -1 else a / b end; coalesce(a, 1 / b);
		case when b > 0 then a / b when b < 0 then a % b end; a in (b, 1, 2); a not in (b, 7); a + 1 in (b, b / 2, 0); a / 2 not in (b, 1, null); a between b and 2`, integers, integers)
	o.check("case when a > 1 then b when a < 0 then 'x' || b else 'none' end; coalesce(b, a::text, '?')", integers, texts)
	for _, a := range numbers {
		o.check("a in (1, 7, -1, 2147483647, 10); a not in (0, 1); a in (1, null); a not in (1, null); a in (0.05, 0.055, 2.50, 1); a in (1, 1e30)", a)
	}
	o.check("a in ('NaN', 0, 0.1)", doubles)
	for _, a := range []domain{texts, chars} {
		o.check("a in ('a', '', 'ab'); a not in ('a ', 'b', 'c', 'd', 'e', 'f', 'g', 'h', '', '日本語')", a)
	}
	o.check("a in ('1 day', '1 mon')", intervals)
	o.check("a in ('2000-02-29', '1969-12-31')", dates)
}

func TestCastsAgreeWithPostgres(t *testing.T) {
	o := newOracle(t)
	for _, family := range families {
		for _, a := range family {
			o.check("a::text; a::char(3); a::char(30); concat(a, '.', a); a::text::"+a.typ, a)
			for _, b := range family {
				o.check("a::"+b.typ, a)
			}
		}
	}
	for _, a := range numbers {
		o.check("a::numeric(3,1); a::numeric(2,2); a::numeric(18,0); a::numeric(19,0); a::numeric(38,30); a::date", a)
	}
	o.check("a::boolean", integers)
	o.check("a::integer", bools)
	o.check("a::bytea; a::integer", chars)
	o.check("a::timestamp", farDates)
}

func TestInputSyntaxAgreesWithPostgres(t *testing.T) {
	o := newOracle(t)
	o.check("a::boolean", of("text", "t|TRUE| tr |truee|y|Yes|n|no|o|on|of|OFF|1|0|01|2||fals"))
	o.check("a::smallint; a::integer; a::bigint; a::real; a::float8; a::numeric; a::numeric(5,2)", of("text",
		"|-|+|.|1|+1| -12 |- 1|--1|1 2|007|1.|.5|-.5|1.2.3|1e3|1E-3|1e|e1|1e+|1.5e+2|1_000|1,000|12x|-0|-0.00|0e10|32768|-32768|-32769|"+
			"2147483648|-2147483648|9223372036854775807|9223372036854775808|-9223372036854775808|-9223372036854775809|18446744073709551617|"+
			"000000000000000000000000000000000000000000001|999.994|999.995|0.005|0.0049|0.0005|1e37|1e38|1e39|1e-38|1e-46|1e400|1e-400|"+
			"1.0000000000000000000000000000000000000000|123456789012345678901234567890.12345678|NaN|nan|inf|-Infinity|+inf|infinit|\t1\n|１"))
	o.check("a::bytea", of("text", `\x|\x4142|\x41 42|\x4 142|\x414|\xzz|\X41|a\\b|a\b|\101|\400|\10|\+11|é|\`))
	o.check("a::date; a::timestamp; a::timestamptz", of("text",
		"2024-02-29|2023-02-29|1900-02-29|2024-13-01|2024-00-10|2024-04-31|0000-01-01|2024-1-5| 2024-01-05 |20240105|240105|2024/01/05|2024.01.05|"+
			"1/5/2024|13/5/2024|01-05-24|1/5/69|1/5/70|January 5, 2024|jan 5 2024|5 Jan 2024|2024-Jan-05|05-Jan-2024|Sept 5 2024|Fri Jan 5 2024|"+
			"0099-01-05 BC|2024-01-05 AD|4714-11-23 BC|5874898-01-01|epoch||x|2024|2024-01|2024-01-05x|2024-01/05|2024-01-05-03|2024-01-05+03|"+
			"2024-01-05 10:11|2024-01-05T10:11:12|2024-01-05t10:11:12z|2024-01-05 1:2:3|2024-01-05 10|2024-01-05 10:11:12.5|2024-01-05 10:11:12.|"+
			"2024-01-05 10:11:12.0000005|2024-01-05 10:11:12.0000015|2024-01-05 23:59:59.9999999|2024-01-05 24:00:00|2024-01-05 24:00:01|"+
			"2024-01-05 23:59:60|2024-01-05 10:60|2024-01-05 25:00|2024-01-05 12:30 AM|2024-01-05 12:30 pm|2024-01-05 1:30PM|2024-01-05 13:30 PM|"+
			"2024-01-05 10:11:12Z|2024-01-05 10:11:12 UTC|2024-01-05 10:11:12+05|2024-01-05 10:11:12-0530|2024-01-05 10:11:12 +5:30|"+
			"2024-01-05 10:11:12+530|2024-01-05 10:11:12+05:30:15|2024-01-05 10:11+16|2024-01-05 10:11+05:60|2024-01-05 10:11 PST|2024-07-05 10:11 cest|"+
			"2024-01-05 10:11 nowhere|20240105T101112|20240105 101112.5+01|20240105T1011|0044-03-15 12:00:00+00 BC|2024-01-05 10:11:12+"))
	o.check("a::interval", of("text",
		"1|1.5|-1|1 day|1day|1 DAY 2 hours|1 d 2 h 3 m 4 s|1.5 years|1.99 years|0.1 year|1.5 months|-1.55 mons|1.5 weeks|1.5 days|.5 hour|1.0000005 s|"+
			"1.5 us|2.5 ms|1 decade 1 century 1 millennium|@ 1 day ago|1 day -2 hours ago|- 1 day|+1 day|1 day, 2 hours|1 day 1 day|1 week 1 day|"+
			"1:02|1:02:03|-1:02:03.5|1:02.5|100:00|1:60|1:02:60|1:02:61|1 2:03:04|-1 2:03:04|1 day 2|1 2|1 2 hours|1-2|-1-2|1-12|1-2 3 4:05:06|1 hour 2:03|"+
			"P1Y2M3DT4H5M6S|P1W|PT1.5S|P-1.5D|PT|P|P1H|p1d||day|1 parsec|2147483647 days|2147483648 days|178956971 years|9223372036854775807 us|3000000000 hours"))
}

func TestTextAgreesWithPostgres(t *testing.T) {
	o := newOracle(t)
	for _, a := range []domain{texts, chars} {
		o.check("length(a); octet_length(a); lower(a); upper(a); reverse(a); md5(a); trim(a); a || 1; concat_ws('-', a, null, a)", a)
		o.check("a || b; btrim(a, b); ltrim(a, b); rtrim(a, b); strpos(a, b); starts_with(a, b); replace(a, b, 'é-'); a like b", a, texts)
		o.check("left(a, b); right(a, b); substr(a, b); repeat(a, b); lpad(a, b); rpad(a, b, 'é-'); lpad(a, b, 'xyz'); rpad(a, b, '')", a, counts)
		o.check("a like b; a not ilike b", a, of("text", `%|_|%%|a%|%a|%b%|A_|_%_|%_b_%|a%c|a%b%c|a___|%\%%|%\_\\b|\a|é%|_é|%本_|% `))
		o.check("a ~ b; a ~* b", a, of("text", `|^a|a$|^.{2}$|[a-c]+|[^a]|(ab|x)c|\s|\S\s|[\s,]b|\d|\w\W|\ya\y|\\|\b|[[:upper:]]|[]a]|a\Z|É$|(|a{2,1}`))
	}
	edges := of("integer", "0|1|2|-1|-3|2147483647|-2147483647")
	o.check("substr(a, b, c)", texts, edges, edges)
	o.check("split_part(a, b, c)", texts, of("text", "|,|bc|本"), counts)
	o.check("a || b; length(a); octet_length(a)", byteas, byteas)
}

func TestTimeAgreesWithPostgres(t *testing.T) {
	o := newOracle(t)
	for _, a := range append([]domain{intervals}, instants...) {
		for field := range strings.FieldsSeq("millennium century decade year quarter month day epoch") {
			o.check("extract("+field+" from a)", a)
		}
		if a.typ != dates.typ {
			o.check("extract(hour from a); extract(minute from a); extract(second from a); extract(milliseconds from a); extract(microseconds from a)", a)
		}
		o.check("a + b; a - b; b + a", a, intervals)
	}
	for _, a := range instants {
		o.check("extract(week from a); extract(dow from a); extract(isodow from a); extract(doy from a); extract(isoyear from a); date_part('second', a)", a)
		for field := range strings.FieldsSeq("millennium century decade year quarter month week day hour minute second milliseconds microseconds") {
			o.check("date_trunc('"+field+"', a)", a)
		}
		for _, template := range []string{
			"", "YYYY-MM-DD HH24:MI:SS.US", "yyyy yyy yy y Y,YYY cc q j", "IYYY IYY IY I IW ID IDDD", "HH HH12 AM pm A.M. p.m. BC ad B.C.",
			"MS FF1 FF4 FF6 SSSS SSSSS", "MONTH Month month MON Mon mon RM rm.", "DAY Day day DY Dy dy D DDD W WW", "TZ tz TZH:TZM OF",
			"FMMonth FMDay FMDD FMYYYY FMYY FMHH24 FMMS FMRM TMMonth.", "DDth DDTH FMDDDth Dayth", `"YYYY \"q\"" \"DD\" é FM- Hello`,
		} {
			o.check("to_char(a, '"+template+"')", a)
		}
		for _, b := range instants {
			o.check("a - b", a, b)
		}
	}
	o.check("a + b; a - b; b + a", dates, of("integer", "0|1|-1|365|2147483647|-2147483647"))
	o.check("-a", intervals)
	o.check("a * b; a / b", intervals, of("float8", "0|1|-1|0.5|0.3|7|-1.0001|1e10|NaN|Infinity"))
	o.check("make_date(a, b, c)", of("integer", "0|1|-1|2023|2024|-4714|5874898"), of("integer", "0|2|12|13"), of("integer", "0|1|29|31"))
	o.check("to_timestamp(a)", of("float8", "0|-1.5|1700000000.1234567|0.0000005|1e12|1e13|-3e11|NaN|Infinity"))
}

func TestRandomValuesAgreeWithPostgres(t *testing.T) {
	o, r := newOracle(t), rand.New(rand.NewPCG(1, 2))
	draw := func(typ string, n int, next func() string) domain {
		d := domain{typ: typ}
		for range n {
			d.texts = append(d.texts, next())
		}
		return d
	}
	word := func(letters string, n int) string {
		out, runes := make([]rune, n), []rune(letters)
		for i := range out {
			out[i] = runes[r.IntN(len(runes))]
		}
		return string(out)
	}
	decimal := func() string {
		n := 1 + r.IntN(1+r.IntN(38))
		return word("+-", 1) + word("00123456789999", n) + "e-" + strconv.Itoa(r.IntN(n+1))
	}
	float := func(exponents int) func() string {
		return func() string {
			return strconv.FormatFloat(math.Ldexp(r.NormFloat64(), r.IntN(2*exponents)-exponents), 'g', 1+r.IntN(17), 64)
		}
	}
	o.check("a + b; a * b; a / b; a % b; a < b", draw("numeric", 50, decimal), draw("numeric", 50, decimal))
	o.check("a::float8; a::real; a::bigint; a::numeric(20,4); floor(a)", draw("numeric", 300, decimal))
	o.check("a::text; a::numeric(38,15)", draw("float8", 1000, float(80)))
	o.check("a::text; a::numeric(38,15)", draw("real", 1000, float(40)))
	o.check("sqrt(a); exp(a); ln(a); log(a)", domain{"float8", append(draw("", 400, float(12)).texts, doubles.texts...)})
	o.check("power(a, b)", draw("float8", 40, float(6)), draw("float8", 40, float(6)))
	o.check("power(a, b)", doubles, doubles)
	o.check("a like b", draw("text", 60, func() string { return word("aabé", r.IntN(7)) }), draw("text", 150, func() string { return word("aabé%%__", r.IntN(7)) }))
	o.check("a::text; extract(week from a); extract(doy from a); a + interval '13 mons'; a - date '1970-01-01'", draw("date", 400, func() string {
		return fmt.Sprintf("%04d-%d-%d %s", 1+r.IntN(4000), 1+r.IntN(12), 1+r.IntN(28), []string{"AD", "BC"}[r.IntN(2)])
	}))
	o.check("a * b; a / b", draw("interval", 30, func() string {
		return fmt.Sprintf("%.2f mons %.3f days %f s", 20*r.NormFloat64(), 20*r.NormFloat64(), 1e5*r.NormFloat64())
	}), draw("float8", 30, float(4)))
}
