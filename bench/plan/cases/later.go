package cases

// Later holds the cases that were written after the cost model last changed. They are scored apart, to show whether
// it fits only those of Main. When the model changes for the sake of one, move them all there and write new ones.
var Later = []Case{
	waiting(12, 12, 500*ms).as("long-waits", "12 rows that wait 500 ms, and 2 slots here", 2, Wide),
	waiting(3000, 600, ms).as("brief-waits", "3,000 rows that wait 1 ms, in 600 partitions", 1, Wide),
	uneven(func(i, _ int64) bool { return i%8 == 5 }, 300*ms).as("wait-eighth", "every eighth of 64 partitions waits 300 ms", 1, Wide),
	computing(8, 6e7).as("few-heavy", "8 rows of 300 ms of computing", 1, Narrow),
	looping(40, 16, 1, 4*ms).as("loop-brief", "40 rounds over 16 cached rows that wait 4 ms", 1, Wide),
	emptied(log1GB, 25*ms).as("emptied-slow", "a filter leaves 100 lines of 1 GB, which wait 25 ms each", 2, Wide),
	sorted(log1MB).then(waiting(48, 48, 70*ms)).as("sort-then-wait", "a sort of 1 MB, then 48 rows that wait 70 ms", 1, Wide),
	waiting(48, 48, 90*ms).as("busy-quarter", "48 rows that wait 90 ms, 2 slots here, and 4 free of 16 there", 2, Wide, holding(12)),
	selectiveJoin(FarPostgres, fewOrders).as("far-pg-selective-join", "a join keeps a thousandth of 300,000 rows", 2, Narrow),
	fileJoin(Postgres, orders, 10_000, 10).as("pg-tenth-file", "a tenth of the keys in a file, joined to 2 million rows", 2, Narrow),
}
