package parquet_test

import (
	"database/sql"
	"encoding/csv"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gamelan-dataflow/gamelan/internal/duckdbtest"
	"github.com/gamelan-dataflow/gamelan/rdd/parquet"
)

// corpus holds files of apache/parquet-testing, from several writers.
const corpus = "../../../shared/data/parquet"

type allTypes struct {
	ID                       int32
	BoolCol                  bool
	TinyintCol               int8
	SmallintCol              int16
	IntCol                   sql.NullInt32
	BigintCol                int64
	FloatCol                 float32
	DoubleCol                *float64
	DateStringCol, StringCol string
	TimestampCol             time.Time
}

type bitWidths struct {
	Bitwidth0, Bitwidth1, Bitwidth2, Bitwidth3, Bitwidth4, Bitwidth5, Bitwidth6, Bitwidth7, Bitwidth8, Bitwidth9,
	Bitwidth10, Bitwidth11, Bitwidth12, Bitwidth13, Bitwidth14, Bitwidth15, Bitwidth16, Bitwidth17, Bitwidth18, Bitwidth19,
	Bitwidth20, Bitwidth21, Bitwidth22, Bitwidth23, Bitwidth24, Bitwidth25, Bitwidth26, Bitwidth27, Bitwidth28, Bitwidth29,
	Bitwidth30, Bitwidth31, Bitwidth32, Bitwidth33, Bitwidth34, Bitwidth35, Bitwidth36, Bitwidth37, Bitwidth38, Bitwidth39,
	Bitwidth40, Bitwidth41, Bitwidth42, Bitwidth43, Bitwidth44, Bitwidth45, Bitwidth46, Bitwidth47, Bitwidth48, Bitwidth49,
	Bitwidth50, Bitwidth51, Bitwidth52, Bitwidth53, Bitwidth54, Bitwidth55, Bitwidth56, Bitwidth57, Bitwidth58, Bitwidth59,
	Bitwidth60, Bitwidth61, Bitwidth62, Bitwidth63, Bitwidth64, IntValue int64
}

type customer struct {
	CCustomerSK, CCurrentCdemoSK, CCurrentHdemoSK, CCurrentAddrSK, CFirstShiptoDateSK, CFirstSalesDateSK               *int64
	CBirthDay, CBirthMonth, CBirthYear                                                                                 *int16
	CCustomerID, CSalutation, CFirstName, CLastName, CPreferredCustFlag, CBirthCountry, CEmailAddress, CLastReviewDate sql.NullString
}

func shown[T any](t *testing.T, path string) string { return show(read[T](t, path)) }

var corpusReaders = map[string]func(*testing.T, string) string{
	"alltypes_dictionary":            shown[allTypes],
	"alltypes_plain":                 shown[allTypes],
	"alltypes_plain.snappy":          shown[allTypes],
	"binary":                         shown[struct{ Foo []byte }],
	"byte_array_decimal":             shown[struct{ Value parquet.Decimal }],
	"fixed_length_decimal":           shown[struct{ Value parquet.Decimal }],
	"int32_decimal":                  shown[struct{ Value parquet.Decimal }],
	"int64_decimal":                  shown[struct{ Value string }],
	"concatenated_gzip_members":      shown[struct{ LongCol uint64 }],
	"delta_binary_packed":            shown[bitWidths],
	"delta_encoding_optional_column": shown[customer],
	"int32_with_null_pages":          shown[struct{ Int32Field *int32 }],
	"single_nan":                     shown[struct{ Mycol *float64 }],
	"byte_stream_split.zstd": shown[struct {
		F32 float32
		F64 float64
	}],
	"datapage_v2.snappy": shown[struct {
		A *string
		B int
		C float64
		D bool
		E []int32
	}],
	"list_columns": shown[struct {
		Int64List []*int64
		UTF8List  []sql.Null[string]
	}],
	"lz4_raw_compressed": shown[struct {
		C0  int64
		C1  []byte
		V11 float64
	}],
	"nested_lists.snappy": shown[struct {
		A [][][]string
		B int
	}],
	"nulls.snappy": shown[struct {
		BStruct *struct {
			Int *int32 `parquet:"b_c_int"`
		}
	}],
}

func TestPublishedFiles(t *testing.T) {
	files, err := os.ReadDir(corpus)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("needs the files of apache/parquet-testing in %s", corpus)
	}
	must(t, err)
	for _, file := range files {
		name, ok := strings.CutSuffix(file.Name(), ".parquet")
		if !ok {
			continue
		}
		t.Run(name, func(t *testing.T) {
			if corpusReaders[name] == nil {
				t.Fatal("the file has no struct in corpusReaders")
			}
			path := filepath.Join(corpus, file.Name())
			wantLines(t, corpusReaders[name](t, path), contentOf(t, path))
		})
	}
}

// contentOf returns what is published as a file's rows, or else what DuckDB reads.
func contentOf(t *testing.T, path string) string {
	published, err := os.ReadFile(strings.TrimSuffix(path, ".parquet") + "_expect.csv")
	if errors.Is(err, fs.ErrNotExist) {
		return duckdbtest.Run(t, "SELECT COLUMNS(*)::VARCHAR"+from(path))
	}
	must(t, err)
	records, err := csv.NewReader(strings.NewReader(string(published))).ReadAll()
	must(t, err)
	var lines []string
	for _, record := range records[1:] {
		for i, field := range record {
			if field == "" {
				record[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(record, "|"))
	}
	return strings.Join(lines, "\n")
}
