package pushdown

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/bridge"
	"github.com/gamelan-dataflow/gamelan/internal/database"
	"github.com/gamelan-dataflow/gamelan/internal/rel"
	"github.com/gamelan-dataflow/gamelan/internal/storage"
	"github.com/gamelan-dataflow/gamelan/rdd"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// smallFiles is the bytes below which auto offers a table's files to no database.
const smallFiles = 32 << 20

// portable is a source of files; see package tablefile.
type portable interface {
	rel.Source
	Portable() (files []storage.File, separator byte, columns int)
	Uniform(ctx context.Context) error
}

// offer is files that a database might read in the engine's place.
type offer struct {
	source portable
	files  dialect.Files
	bytes  float64
	used   []int // the columns that the plan reads
}

// mounted is the driver's decision, as the journal holds it.
type mounted struct {
	DB     int              // among the run's [database.Mounters]
	Tables []*dialect.Table // for each offer, or nil where the engine reads it
}

// Offer returns an optimized plan in which a database that sees files, such as
// Spark, scans those that it reads alike and for less. It comes before [Split].
func Offer(c *rdd.Context, root rel.Node) (rel.Node, error) {
	dbs, mode := database.Mounters(c), bridge.Run(c).Pushdown
	if len(dbs) == 0 || mode == "never" {
		return root, nil
	}
	offers := slices.DeleteFunc(offersOf(root), func(o *offer) bool { return mode == "auto" && o.bytes < smallFiles })
	if len(offers) == 0 {
		return root, nil
	}
	m, err := rdd.Once(c, func(ctx context.Context) (mounted, error) { return mount(ctx, c, root, dbs, offers) })
	if err != nil {
		return nil, err
	}
	tables := map[rel.Source]*database.Table{}
	for i, t := range m.Tables {
		if t != nil {
			tables[offers[i].source] = &database.Table{DB: dbs[m.DB], Description: t}
		}
	}
	return withTables(root, tables), nil
}

// offersOf returns a plan's portable sources, but for those that have a scan which only the engine can do.
func offersOf(root rel.Node) (offers []*offer) {
	kept := map[rel.Source]bool{}
	for _, n := range inputsFirst(root) {
		scan, _ := n.(*rel.Scan)
		if scan == nil {
			continue
		}
		source, ok := scan.Source.(portable)
		if !ok {
			continue
		}
		i := slices.IndexFunc(offers, func(o *offer) bool { return o.source == source })
		if i < 0 {
			i, offers = len(offers), append(offers, newOffer(source))
		}
		o := offers[i]
		o.used = append(o.used, scan.Fields...)
		kept[source] = kept[source] || len(o.files.Files) == 0 || len(o.files.Columns) == 0 || rel.InEngine(n.Marks().Pin) ||
			slices.ContainsFunc(scan.Fields, func(field int) bool { return field >= len(o.files.Columns) })
	}
	return slices.DeleteFunc(offers, func(o *offer) bool { return kept[o.source] })
}

func newOffer(source portable) *offer {
	files, separator, columns := source.Portable()
	o := &offer{source: source, files: dialect.Files{Format: "parquet"}}
	if separator != 0 {
		o.files.Format, o.files.Separator = "csv", string(rune(separator))
	}
	for _, f := range files {
		o.bytes += float64(f.Size)
		o.files.Files = append(o.files.Files, dialect.File{Path: f.Path, Size: f.Size, Modified: time.Unix(0, f.Version.Modified).Unix()})
	}
	stats := source.Stats()
	for i, field := range source.Fields()[:columns] {
		column := dialect.Column{Name: field.Name, Type: database.DialectType(field.Type)}
		if i < len(stats.Fields) {
			column.Distinct, column.NullShare, column.Width = stats.Fields[i].Distinct, stats.Fields[i].NullShare, stats.Fields[i].Width
		}
		column.Opaque = field.Type.Kind == rel.Decimal && field.Type.Scale == rel.FreeScale
		o.files.Columns = append(o.files.Columns, column)
	}
	return o
}

func withTables(n rel.Node, tables map[rel.Source]*database.Table) rel.Node {
	scan, ok := n.(*rel.Scan)
	if !ok {
		return rel.MapInputs(n, func(input rel.Node) rel.Node { return withTables(input, tables) })
	} else if source, ok := scan.Source.(portable); ok && tables[source] != nil {
		swapped := *scan
		swapped.Source = tables[source]
		return &swapped
	}
	return n
}

// mount picks a database and the offers for it by price, and only then asks it.
func mount(ctx context.Context, c *rdd.Context, root rel.Node, dbs []*database.DB, offers []*offer) (mounted, error) {
	run := bridge.Run(c)
	m, chosen := mounted{Tables: make([]*dialect.Table, len(offers))}, offers
	if run.Pushdown == "auto" {
		least := Price(c, root)
		chosen = nil
		for i, db := range dbs {
			newRates(run, db).countCores(ctx, least)
			if some, seconds := cheapest(c, root, db, offers); seconds < least {
				m.DB, chosen, least = i, some, seconds
			}
		}
	}
	for _, o := range chosen {
		t, err := o.mountIn(ctx, dbs[m.DB])
		if ctx.Err() != nil {
			return m, context.Cause(ctx)
		} else if err != nil {
			run.Driver.Warn(fmt.Sprintf("%s is read by the engine: %v", o.source.Name(), err))
		}
		m.Tables[slices.Index(offers, o)] = t
	}
	return m, nil
}

func (o *offer) mountIn(ctx context.Context, db *database.DB) (*dialect.Table, error) {
	if err := o.source.Uniform(ctx); err != nil {
		return nil, err
	}
	t, err := db.Mount(ctx, o.source.Name(), o.files)
	if err != nil {
		return nil, err
	}
	for _, i := range o.used {
		if t.Columns[i].Type.Kind == dialect.Unmapped {
			return nil, fmt.Errorf("%s would give its column %q another type", db.Name, t.Columns[i].Name)
		}
	}
	t.Rows = max(o.source.Stats().Rows, 1)
	return t, nil
}

// cheapest starts with all the offers, since joins pay only together, and drops each that does not pay.
func cheapest(c *rdd.Context, root rel.Node, db *database.DB, offers []*offer) (chosen []*offer, seconds float64) {
	const (
		statements = 3     // that mounting takes
		csvByte    = 60e-9 // to check it and then to parse it, on one core
	)
	speeds := newRates(bridge.Run(c), db)
	tables, mounting := map[rel.Source]*database.Table{}, map[rel.Source]float64{}
	for _, o := range offers {
		description := &dialect.Table{Name: o.source.Name(), Columns: o.files.Columns, Rows: max(o.source.Stats().Rows, 1), Files: &o.files}
		tables[o.source], mounting[o.source] = &database.Table{DB: db, Description: description}, statements*speeds.Statement
		if o.files.Format == "csv" {
			mounting[o.source] += o.bytes * csvByte / speeds.Cores
		}
	}
	price := func(tables map[rel.Source]*database.Table) float64 {
		total := Price(c, withTables(root, tables))
		for _, o := range offers {
			if tables[o.source] != nil {
				total += mounting[o.source]
			}
		}
		return total
	}
	seconds = price(tables)
	for _, o := range offers {
		others := maps.Clone(tables)
		delete(others, o.source)
		if without := price(others); without <= seconds {
			tables, seconds = others, without
		} else {
			chosen = append(chosen, o)
		}
	}
	return chosen, seconds
}
