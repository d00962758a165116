package cli

import (
	"errors"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/gamelan-dataflow/gamelan/internal/release"
)

// examples has lines for the help of each command. A test parses them all.
var examples = map[string][]string{
	"gamelan":            {"gamelan new myjob", "gamelan cluster up --dir /tmp/cluster", "gamelan submit --cluster /tmp/cluster/cluster.json ./myjob"},
	"gamelan new":        {"gamelan new myjob", "gamelan new myjob --replace ~/src/gamelan"},
	"gamelan vet":        {"gamelan vet ./...", "go vet -vettool=$(command -v gamelan) ./..."},
	"gamelan completion": {"source <(gamelan completion bash)", "gamelan completion fish | source"},

	"gamelan cluster":               {"gamelan cluster up --dir /tmp/cluster"},
	"gamelan cluster up":            {"gamelan cluster up --dir /tmp/cluster --workers 4 --memory 2GiB"},
	"gamelan cluster init":          {"gamelan cluster init --dir secrets --master m1=10.0.0.1 --master m2=10.0.0.2 --master m3=10.0.0.3"},
	"gamelan cluster renew":         {"gamelan cluster renew --dir secrets --valid-for 2160h"},
	"gamelan cluster add-master":    {"gamelan cluster add-master --admin secrets/admin.json m4=10.0.0.4"},
	"gamelan cluster remove-master": {"gamelan cluster remove-master --admin secrets/admin.json m3"},
	"gamelan cluster drain":         {"gamelan cluster drain --admin secrets/admin.json w2"},

	"gamelan status": {"gamelan status --cluster cluster.json --wait-for 2"},
	"gamelan submit": {
		"gamelan submit --cluster cluster.json ./myjob -- --in logs --out counts",
		"gamelan submit --cluster cluster.json --detach --id nightly ./myjob",
	},
	"gamelan jobs":    {"gamelan jobs --cluster cluster.json --json"},
	"gamelan wait":    {"gamelan wait --cluster cluster.json nightly"},
	"gamelan logs":    {"gamelan logs --cluster cluster.json --follow nightly"},
	"gamelan cancel":  {"gamelan cancel --cluster cluster.json nightly"},
	"gamelan ui":      {"gamelan ui --cluster cluster.json"},
	"gamelan history": {"gamelan history"},

	"gamelan master": {"gamelan master --name m1 --dir data --credentials master.json --listen 10.0.0.1:7400"},
	"gamelan-master": {"gamelan-master --name m1 --dir data --credentials master.json --listen 10.0.0.1:7400"},
	"gamelan worker": {"gamelan worker --name w1 --dir data --credentials worker.json --listen 10.0.0.4:7410"},
	"gamelan-worker": {"gamelan-worker --name w1 --dir data --credentials worker.json --listen 10.0.0.4:7410"},
}

// newParser gives a grammar the flag --version, and its examples.
func newParser[Grammar any](name, description string, grammar *Grammar, options ...kong.Option) *kong.Kong {
	var common struct {
		Version kong.VersionFlag `help:"Print the version, and exit."`
	}
	parser := kong.Must(grammar, append(options, kong.Name(name), kong.Description(description), kong.Embed(&common),
		kong.Vars{"version": name + " " + release.This().String()}, kong.ConfigureHelp(kong.HelpOptions{Compact: true}))...)
	addExamples(parser.Model.Node)
	return parser
}

// advice says what to do about a command line that was refused.
func advice(command string, err error) string {
	if refusal, ok := errors.AsType[*kong.ParseError](err); ok && refusal.Context != nil && refusal.Context.Selected() != nil {
		command = refusal.Context.Selected().FullPath()
	}
	usage := "Run `" + command + " --help` for usage."
	switch why := err.Error(); {
	case command == "gamelan submit" && strings.HasPrefix(why, "unknown flag"):
		return "The job's own flags go after --, as in `gamelan submit . -- --in logs`. " + usage
	case strings.HasPrefix(why, "missing flags: --cluster"):
		return "Pass it or set GAMELAN_CLUSTER; `gamelan cluster up --dir DIR` runs a cluster here, with its file in DIR. " + usage
	}
	return usage
}

func addExamples(command *kong.Node) {
	if lines := examples[command.FullPath()]; len(lines) > 0 {
		command.Detail = strings.TrimSpace(command.Detail + "\n\nExample:\n\n\t" + strings.Join(lines, "\n\t"))
	}
	for _, child := range command.Children {
		addExamples(child)
	}
}
