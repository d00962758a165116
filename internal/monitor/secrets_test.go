package monitor_test

import (
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

var careless = rdd.Define("careless", func(c *rdd.Context, key string) (int64, error) {
	calls := rdd.NewCounter(c, "calls with "+key)
	return rdd.MapPartitions(rdd.Range(c, 3), func(t *rdd.Task, rows iter.Seq[int64], emit func(int64)) error {
		for row := range rows {
			calls.Add(t, 1)
			emit(row)
		}
		return nil
	}, rdd.Named("fetch?key="+key)).Count()
})

func TestNamesInAReportHoldNoSecret(t *testing.T) {
	t.Setenv("THE_SECRET", "hunter2")
	t.Setenv("GAMELAN_STATE_DIR", t.TempDir())
	report := filepath.Join(t.TempDir(), "report.json")
	var explained strings.Builder
	must(careless.Run(t.Context(), "hunter2", rdd.Secret("THE_SECRET"), rdd.Report(report), rdd.Explain(&explained)))
	for _, text := range []string{string(must(os.ReadFile(report))), explained.String()} {
		if strings.Contains(text, "hunter2") || !strings.Contains(text, "fetch?key=[secret]") || !strings.Contains(text, "calls with [secret]") {
			t.Errorf("the names are not blanked in %s", text)
		}
	}
}
