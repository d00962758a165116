package main

// A workload is an example with its input.
type workload struct {
	name, example string
	in            string // the example's --in, inside the data folder
	inputs        []input
	size          string // at scale 1, for the table
	relational    bool   // Spark's DataFrame API and DuckDB have the job
	small         bool   // measures start-up: local only, without Spark, and more often
	csv           bool   // measures reading: local only, beside encoding/csv and no peer
}

// An input is a file, and gen's arguments for it.
type input struct {
	file, kind string
	size       float64
}

// smallRunsFactor makes up for the noise in runs of a few milliseconds.
const smallRunsFactor = 5

var workloads = []workload{
	{
		name: "wordcount", example: "wordcount", size: "1 GB", relational: true,
		in: "text-1G.txt", inputs: []input{{"text-1G.txt", "text", 1e9}},
	},
	{
		name: "sort", example: "sort", size: "1 GB", relational: true,
		in: "records-1G.txt", inputs: []input{{"records-1G.txt", "records", 1e9}},
	},
	{
		name: "join", example: "join", size: "10M × 1M", relational: true,
		in: "join", inputs: []input{{"join/orders.csv", "orders", 1e7}, {"join/customers.csv", "customers", 1e6}},
	},
	{
		name: "pagerank", example: "pagerank", size: "10M edges",
		in: "edges-10M.txt", inputs: []input{{"edges-10M.txt", "edges", 1e7}},
	},
	{
		name: "kmeans", example: "kmeans", size: "2M × 16",
		in: "points-2M.csv", inputs: []input{{"points-2M.csv", "points", 2e6}},
	},
	{
		name: "csv", example: "sales", size: "1 GB of CSV", csv: true,
		in: "sales-1G.csv", inputs: []input{{"sales-1G.csv", "sales", 1e9}},
	},
	{
		name: "small", example: "wordcount", size: "1 MB", relational: true, small: true,
		in: "text-1M.txt", inputs: []input{{"text-1M.txt", "text", 1e6}},
	},
}

func (w workload) runsIn(m mode) bool { return m == local || w.hasSpark() }

func (w workload) hasSpark() bool { return !w.small && !w.csv }
