package parquet_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

type Book struct {
	Title   string          `parquet:"title"`
	Year    int             `parquet:"year"`
	Price   parquet.Decimal `parquet:"price,decimal(9,2)"`
	Authors []string        `parquet:"authors"`
}

// Offer reads two of the four columns.
type Offer struct {
	Title string
	Price parquet.Decimal
}

var recentBooks = rdd.Define("recent-books", func(c *rdd.Context, dir string) ([]Offer, error) {
	books := rdd.Parallelize(c, []Book{
		{"Bronze", 2019, parquet.NewDecimal(1250, 2), []string{"Ayu"}},
		{"Gongs", 2023, parquet.NewDecimal(20, 0), []string{"Made", "Putu"}},
	})
	if err := parquet.Write(books, dir); err != nil {
		return nil, err
	}
	return parquet.Read[Offer](c, dir, parquet.Where("year", parquet.AtLeast(2020))).Collect()
})

func Example() {
	dir, err := os.MkdirTemp("", "books")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	fmt.Println(recentBooks.Run(context.Background(), filepath.Join(dir, "out")))
	// Output: [{Gongs 20.00}] <nil>
}
