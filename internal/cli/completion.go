package cli

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"
)

// Each shell asks the tool itself, with the line so far in COMP_LINE, and
// offers files when it has no suggestion.
var completionScripts = map[string]string{
	"bash": "complete -o default -C gamelan gamelan\n",
	"zsh":  "(( $+functions[compdef] )) || { autoload -U compinit && compinit; }\nautoload -U bashcompinit && bashcompinit\ncomplete -o default -C gamelan gamelan\n",
	"fish": "complete -c gamelan -a '(env COMP_LINE=(commandline -cp) gamelan)'\n",
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCommand) Run() error {
	_, err := fmt.Print(completionScripts[c.Shell])
	return err
}

var flagInHelp = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`)

// suggest prints what may come next in a command line.
func suggest(parser *kong.Kong, line string) error {
	command, err := kongplete.Command(parser)
	if err != nil {
		return err
	}
	// The command sql is a job with a parser of its own, which only its help shows.
	if words := strings.Fields(line); len(words) > 2 && words[1] == "sql" {
		program, err := os.Executable()
		if err != nil {
			return err
		}
		ask := exec.Command(program, "sql", "--help")
		ask.Env = append(os.Environ(), "COMP_LINE=")
		help, err := ask.Output()
		if err != nil {
			return err
		}
		flags := complete.Flags{}
		for _, match := range flagInHelp.FindAllStringSubmatch(string(help), -1) {
			flags[match[1]] = complete.PredictNothing
		}
		command = complete.Command{Sub: complete.Commands{"sql": {Flags: flags}}}
	}
	complete.New(parser.Model.Name, command).Complete()
	return nil
}
