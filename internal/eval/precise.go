package eval

import "math"

// precise is the sum of two floats, which has about twice the digits of one.
//
// The C library's exponentials and logarithms, which PostgreSQL calls, nearly
// always give the nearest float. Go's do not (log10 of 1000 is below 3, and Pow
// loses digits as the exponent grows), and they vary with the processor. Working
// with extra digits and rounding once mends both.
type precise struct{ high, low float64 }

var (
	ln2    = precise{math.Ln2, 2.3190468138462996e-17}
	log10E = precise{math.Log10E, 1.098319650216765e-17}

	// taylor holds the reciprocals of the factorials, from that of 1.
	taylor = func() (terms [8]precise) {
		factorial := 1.0
		for i := range terms {
			factorial *= float64(i + 1)
			terms[i] = precise{1 / factorial, math.FMA(-1/factorial, factorial, 1) / factorial}
		}
		return terms
	}()
)

// exactSum returns a + b with no rounding.
func exactSum(a, b float64) precise {
	sum := a + b
	part := sum - a
	return precise{sum, (a - (sum - part)) + (b - part)}
}

func (p precise) plus(q precise) precise {
	sum := exactSum(p.high, q.high)
	return exactSum(sum.high, sum.low+p.low+q.low)
}

func (p precise) times(q precise) precise {
	product := float64(p.high * q.high) // the conversion forbids fusing
	return exactSum(product, math.FMA(p.high, q.low, math.FMA(p.low, q.high, math.FMA(p.high, q.high, -product))))
}

// split returns e^p as (1 + rest) × 2^twos.
func (p precise) split() (rest precise, twos int) {
	const halvings = 7
	k := math.Round(p.high / math.Ln2)
	small := p.plus(ln2.times(precise{-k, 0})).times(precise{1.0 / (1 << halvings), 0})
	for i := len(taylor) - 1; i >= 0; i-- {
		rest = rest.plus(taylor[i]).times(small)
	}
	for range halvings {
		rest = rest.times(rest.plus(precise{2, 0}))
	}
	return rest, int(k)
}

func (p precise) exp() float64 {
	if math.Abs(p.high) > 800 {
		return math.Exp(p.high) // zero or infinite
	}
	rest, twos := p.split()
	return math.Ldexp(rest.plus(precise{1, 0}).high, twos)
}

// preciseLog improves a guess at the logarithm with one step of Newton's method.
func preciseLog(x float64) precise {
	guess := math.Log1p(x - 1)
	if x < 0.5 || x > 2 {
		fraction, twos := math.Frexp(x)
		guess = math.Log(fraction) + float64(twos)*math.Ln2
	}
	rest, twos := precise{-guess, 0}.split()
	near := math.Ldexp(x, twos)
	return rest.times(precise{near, 0}).plus(precise{near - 1, 0}).plus(precise{guess, 0})
}
