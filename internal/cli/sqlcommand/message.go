package sqlcommand

import (
	"errors"
	"regexp"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/aligned"
	"github.com/gamelan-dataflow/gamelan/rdd"
)

var (
	// goCall is the function or the operator that an error starts with.
	goCall = regexp.MustCompile(`^[A-Z][A-Za-z]+: `)
	// goOption is a remedy as a Go program would spell it.
	goOption = regexp.MustCompile(`\b(?:rdd|table)\.([A-Z]\w+)(?:\(('[^']*'|"[^"]*"|\d*)\))?`)
	// password is in a URL that was typed where the parser of flags quotes it. Any
	// option of Spark's may be one.
	password = regexp.MustCompile(`\bsc://[^;]*;(.+)|^[^:]*://[^:]*:(.+)@|(?i:password)=([^&\s]+)`)
)

var readFlags = map[string]string{
	"Separator": "separator", "NoHeader": "no-header", "NullText": "null-text", "SkipLines": "skip-lines",
	"Encoding": "encoding", "DecimalMark": "decimal-mark", "ThousandsMark": "thousands-mark", "DateLayout": "date-layout",
	"NoQuotes": "no-quotes", "TrimSpace": "trim-space", "RecordLimit": "record-limit",
	"RecordSeparator": "record-separator", "MergeColumns": "merge-columns", "WithSchema": "schema", "WithTypes": "types", "ReadCSV": "format=csv",
}

// message returns an error's text without its place in Go.
func message(err error) string {
	text := err.Error()
	if e, ok := errors.AsType[*rdd.Error](err); ok && e.Stack == "" && text == e.Error() {
		if text = goCall.ReplaceAllString(e.Message, ""); strings.HasPrefix(e.Site, "SQL ") {
			text = strings.TrimPrefix(e.Site, "SQL ") + ": " + text
		}
	}
	return text
}

// respell suits a message to a terminal, and to someone who typed args.
func respell(text string, args []string) string {
	text = goOption.ReplaceAllStringFunc(text, func(call string) string {
		parts := goOption.FindStringSubmatch(call)
		switch flag, value := readFlags[parts[1]], parts[2]; {
		case flag == "":
			return call
		case value == "":
			return "--read NAME." + flag
		default:
			return "--read NAME." + flag + "=" + value
		}
	})
	for _, arg := range args {
		if parts := password.FindStringSubmatch(arg); parts != nil && strings.Contains(text, arg) {
			text = strings.ReplaceAll(text, arg, strings.ReplaceAll(arg, parts[1]+parts[2]+parts[3], "[secret]"))
		}
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = aligned.Escape(strings.ReplaceAll(line, "\t", "    "))
	}
	return strings.Join(lines, "\n")
}
