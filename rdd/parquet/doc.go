// Package parquet reads and writes Parquet files as datasets of structs. It is
// apart from package rdd so that only jobs that use it link it.
//
// A field's column is named by its tag, or else by the field's own name:
//
//	type Order struct {
//		ID     int64     `parquet:"order_id"`
//		Cents  int64     `parquet:"price,decimal(18,2)"`
//		Day    time.Time `parquet:"day,date"`
//		Note   *string   `parquet:"note,optional"`
//		Tags   []string
//		Cached bool `parquet:"-"`
//	}
//
// Slices are lists, maps are maps and structs are groups, to any depth. NULL is
// a nil pointer, slice or map, or an sql.Null that is not valid. With
// "optional", a file may lack the column, and the field stays zero.
//
// A tag may also name the type to write: date, timestamp(U) or localtimestamp(U)
// for a [time.Time], and time(U) for a [time.Duration], where U is ms, us or ns;
// uuid for a string or a [16]byte; decimal(P,S) for a [Decimal], a string, or an
// integer that counts units of the last place.
//
// Values are exact in both directions. Nothing is rounded, cut or made zero: a
// value that does not fit its field is a bad row, and one that does not fit its
// column fails the write.
package parquet
