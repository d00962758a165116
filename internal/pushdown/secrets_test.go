package pushdown_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/dbtest"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

func TestWhatStaysBehindShowsNoPartOfASecret(t *testing.T) {
	key := strings.Repeat("hush", 50)
	t.Setenv("THE_KEY", key)
	db := dbtest.Foreign(t, dbtest.SQLite)
	db.Exec(t, "CREATE TABLE users (token text)")
	for _, pin := range []string{"", "sql"} {
		query := work{D: db.URL, SQL: "SELECT token FROM d.users WHERE token = '" + key + "'", Pin: pin}
		o := run(t, queryJob, query, rdd.Secret("THE_KEY"), rdd.Pushdown("never"))
		if shown := fmt.Sprint(o.explain, o.err); strings.Contains(shown, "hush") || !strings.Contains(shown, "[secret]") {
			t.Errorf("with the pin %q: %s", pin, shown)
		}
	}
}
