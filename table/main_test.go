package table_test

import (
	"os"
	"testing"

	"github.com/gamelan-dataflow/gamelan/rdd"
)

// This binary is also a cluster's executor, so a job that runs on one is
// defined at package level.
func TestMain(m *testing.M) {
	rdd.Init()
	for _, name := range []string{"GAMELAN_CLUSTER", "GAMELAN_PLATFORM", "GAMELAN_PUSHDOWN", "GAMELAN_SLOTS", "GAMELAN_MEMORY"} {
		os.Unsetenv(name)
	}
	m.Run()
}
