package main

import "slices"

// An engine is a program with its settings. Its value heads its column, and names it in a file of results.
type engine string

const (
	gamelan        engine = "Gamelan"
	gamelanSQL     engine = "`gamelan sql`"
	gamelanOneSlot engine = "Gamelan, one slot"
	gamelanBudget  engine = "Gamelan, `--memory " + fixedBudget + "`"
	gamelanTenth   engine = gamelanBudget + ", a tenth of the input"
	gamelanTight   engine = "Gamelan, `--memory 512MiB`"

	sparkRDD           engine = "Spark RDD"
	sparkDataFrame     engine = "Spark DataFrame"
	sparkRDDWarm       engine = "Spark RDD, warm"
	sparkDataFrameWarm engine = "Spark DataFrame, warm"
	sparkCold          engine = "Spark SQL, cold"
	sparkWarm          engine = "Spark SQL, warm"

	duckDB      engine = "DuckDB"
	encodingCSV engine = "encoding/csv"
)

// fixedBudget is the memory with which an example reads its input and a tenth of it.
const fixedBudget = "256MiB"

// engineNames holds the values of --engines.
var engineNames = map[string][]engine{
	"gamelan":         {gamelan, gamelanSQL},
	"one-slot":        {gamelanOneSlot},
	"budget":          {gamelanBudget, gamelanTenth, gamelanTight},
	"spark-rdd":       {sparkRDD, sparkRDDWarm},
	"spark-dataframe": {sparkDataFrame, sparkDataFrameWarm, sparkCold, sparkWarm},
	"duckdb":          {duckDB},
	"encoding-csv":    {encodingCSV},
}

// warmed gives the engine whose figure is a second pass in the same JVM.
var warmed = map[engine]engine{sparkRDD: sparkRDDWarm, sparkDataFrame: sparkDataFrameWarm, sparkCold: sparkWarm}

func (e engine) isSpark() bool {
	return slices.Contains(engineNames["spark-rdd"], e) || slices.Contains(engineNames["spark-dataframe"], e)
}

func (e engine) isPeer() bool { return e.isSpark() || e == duckDB }

func (e engine) has(w workload) bool {
	switch e {
	case sparkRDD, gamelanOneSlot, gamelanBudget, gamelanTenth:
		return w.hasSpark()
	case sparkDataFrame:
		return w.hasSpark() && w.relational
	case gamelanSQL:
		return w.example == "join"
	case duckDB:
		return w.relational
	case encodingCSV:
		return w.csv
	default:
		return true
	}
}

// enginesIn gives those that run the workloads, in the order in which they take turns.
var enginesIn = map[mode][]engine{
	local:     {gamelan, gamelanSQL, gamelanOneSlot, gamelanBudget, gamelanTenth, encodingCSV, sparkRDD, sparkDataFrame, duckDB},
	clustered: {gamelan, sparkRDD, sparkDataFrame},
}
