package cases

import (
	"math/big"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

const ms = time.Millisecond

type (
	numbers = rdd.Dataset[int64]
	pair    = rdd.Pair[int64, int64]
)

// A program is a job with its answer and inputs, which several cases may run in different settings.
type program Case

// as makes a case of a program.
func (p program) as(name, about string, slots int, cluster Cluster, changes ...func(*Case)) Case {
	k := Case(p)
	k.Name, k.About, k.Slots, k.Cluster = name, about, slots, cluster
	for _, change := range changes {
		change(&k)
	}
	return k
}

// then runs two programs in one job, and adds their answers.
func (p program) then(next program) program {
	both := p
	both.Files, both.Tables = slices.Concat(p.Files, next.Files), slices.Concat(p.Tables, next.Tables)
	both.Want = func(a Args) Answer { return p.Want(a).plus(next.Want(a)) }
	both.Job = func(c *rdd.Context, a Args) (Answer, error) {
		first, err := p.Job(c, a)
		if err != nil {
			return first, err
		}
		second, err := next.Job(c, a)
		return first.plus(second), err
	}
	return both
}

// tally is the action that most jobs end in.
func tally(d numbers) (Answer, error) {
	return rdd.Aggregate(d, func() Answer { return Answer{} }, Answer.add, Answer.plus)
}

// over is the plain loop that gives most expected answers: fn emits the last rows that come of the i'th first one.
func over(n int64, fn func(i int64, emit func(int64))) (total Answer) {
	emit := func(x int64) { total = total.add(x) }
	for i := range n {
		fn(i, emit)
	}
	return total
}

// firstNumbers is the answer for the rows 0 to n-1.
func firstNumbers(n int64) Answer { return Answer{n, n * (n - 1) / 2} }

func add(x, y int64) int64 { return x + y }

// lookUp is a function that waits, as for a service.
func lookUp(d time.Duration) func(int64) int64 {
	return func(x int64) int64 {
		time.Sleep(d)
		return x
	}
}

const multiplier, modulus = 48271, 1<<31 - 1

// grind is a function that computes. Each step needs the one before, and takes about 5 ns at 2 GHz.
func grind(steps int64) func(int64) int64 {
	return func(x int64) int64 {
		v := uint64(x) % modulus
		for range steps {
			v = v * multiplier % modulus
		}
		return int64(v)
	}
}

// ground gives grind's results by a shorter way.
func ground(steps int64) func(int64) int64 {
	power := new(big.Int).Exp(big.NewInt(multiplier), big.NewInt(steps), big.NewInt(modulus)).Int64()
	return func(x int64) int64 { return x % modulus * power % modulus }
}
