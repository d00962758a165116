// Loyalty works out customers' points from three places: purchases in Spark,
// customers in PostgreSQL, and each tier's rate in a CSV file. Spark sums and
// PostgreSQL filters; the join and a Go function run here. --explain shows each part.
package main

import (
	"errors"
	"os"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table"
	_ "github.com/gamelan-dataflow/gamelan/table/postgres"
	_ "github.com/gamelan-dataflow/gamelan/table/spark"
)

// Args are the job's flags. The URLs, which hold secrets, are in SPARK_URL and SHOP_URL.
type Args struct {
	Tiers         string `help:"A CSV file with the columns tier and percent."`
	MakePurchases int64  `help:"Only create the tables: this many made-up purchases in Spark, and their customers in PostgreSQL."`
}

type purchase struct{ Customer, Cents int64 }

type customer struct {
	Customer int64
	Tier     string
	Active   bool
}

type account struct{ Customer, Cents, Percent int64 }

type reward struct{ Customer, Points int64 }

// rewardOf gives a tier's share of what was spent, and a bonus that grows by 1 for each whole 1,000.00.
func rewardOf(a account) reward {
	steps := a.Cents / 100_000
	return reward{a.Customer, a.Cents*a.Percent/10_000 + steps*(steps+1)/2}
}

func makeTables(c *rdd.Context, spark, shop table.Database, purchases int64) error {
	const customers = 100
	bought := rdd.Map(rdd.Range(c, purchases), func(i int64) purchase { return purchase{i % customers, 100 + i*37%5000} })
	if err := spark.Create("purchases", table.FromDataset(bought)); err != nil {
		return err
	}
	return shop.Create("customers", table.FromDataset(rdd.Map(rdd.Range(c, customers), func(i int64) customer {
		return customer{i, []string{"bronze", "silver", "gold"}[i%3], i%10 != 0}
	})))
}

var loyalty = rdd.Define("loyalty", func(c *rdd.Context, a Args) ([]reward, error) {
	spark, shop, col := table.Open(c, os.Getenv("SPARK_URL")), table.Open(c, os.Getenv("SHOP_URL")), table.Col
	if a.MakePurchases > 0 {
		return nil, makeTables(c, spark, shop, a.MakePurchases)
	} else if a.Tiers == "" {
		return nil, errors.New("pass --tiers or --make-purchases")
	}
	accounts := spark.Table("purchases").
		GroupBy(col("customer")).
		Agg(table.Sum(col("cents")).Cast(table.Int64).As("cents")).
		Join(shop.Table("customers").Filter(col("active")), table.Using("customer")).
		Join(table.ReadCSV(c, a.Tiers), table.Using("tier")).
		Select(col("customer"), col("cents"), col("percent"))
	rewards := rdd.Map(table.ToDataset[account](accounts), rewardOf, rdd.Named("reward"))
	return rdd.SortBy(rewards, func(r reward) [2]int64 { return [2]int64{-r.Points, r.Customer} }).Take(3)
})

func main() { rdd.Main(loyalty) }
