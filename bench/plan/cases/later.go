package cases

// Later holds the cases that were written after the cost model last changed. They are scored apart, to show whether
// it fits only those of Main. When the model changes for the sake of one, move them all there and write new ones.
var Later = []Case{
	waiting(24, 24, 20*ms).as("half-second-of-waits", "24 rows that wait 20 ms", 1, Wide),
	uneven(func(i, n int64) bool { return i == n-1 }, 600*ms).as("wait-last", "only the last of 64 partitions waits", 1, Wide),
	uneven(func(i, _ int64) bool { return i%21 == 1 }, 350*ms).as("wait-thrice", "three of 64 partitions wait 350 ms", 1, Wide),
	computing(900, 2e5).as("costly-second", "900 rows of 1 ms", 1, Narrow),
	looping(20, 32, 1, 10*ms).as("loop-two-slots", "20 rounds over 32 cached rows that wait 10 ms, and 2 slots here", 2, Wide),
	looping(25, 100, 2e5, 0).as("loop-light", "25 rounds over 100 cached rows of 1 ms", 1, Narrow),
	byUser(log100MB).then(computing(1500, 2e5)).as("sum-then-grind", "a sum by key over 100 MB, then 1,500 rows of 1 ms", 1, Narrow),
	looping(8, 16, 1, 30*ms).as("far-loop", "8 rounds over 16 cached rows that wait 30 ms", 1, Far),
	scored(SQLite, fewOrders, 9000).as("sqlite-costly-function", "a filter leaves 30,000 rows of 45 µs each", 1, Narrow),
	aggregate(Spark, orders).then(waiting(32, 32, 50*ms)).as("spark-then-wait", "a sum in Spark, then 32 rows that wait 50 ms", 1, Wide),
}
