package main

import (
	"path/filepath"
	"slices"
)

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
	smallWorkload,
}

var smallWorkload = workload{
	name: "small", example: "wordcount", size: "1 MB", relational: true, small: true,
	in: "text-1M.txt", inputs: []input{{"text-1M.txt", "text", 1e6}},
}

func (w workload) title() string { return w.example + ", " + w.size }

// runs returns how many to make, given the flag.
func (w workload) runs(flag int) int {
	if w.small {
		return flag * smallRunsFactor
	}
	return flag
}

// tenth returns the same job on a tenth of the input.
func (w workload) tenth() workload {
	const folder = "tenth"
	w.name, w.in, w.inputs = w.name+"-tenth", filepath.Join(folder, w.in), slices.Clone(w.inputs)
	for i, in := range w.inputs {
		w.inputs[i] = input{filepath.Join(folder, in.file), in.kind, in.size / 10}
	}
	return w
}

func (w workload) runsIn(m mode) bool { return m == local || w.hasSpark() }

func (w workload) hasSpark() bool { return !w.small && !w.csv }
