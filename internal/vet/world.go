package vet

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/edge"
)

// contact is a kind of call that meets the world.
type contact struct {
	names     *regexp.Regexp
	does      string
	mend      string // in a job function
	mendTasks string // in a task; empty if a task may do it
	reads     bool   // it is harmless if its result goes nowhere
	setUp     bool   // a function that has a Task may do it
}

func oneOf(pattern string) *regexp.Regexp { return regexp.MustCompile("^(" + pattern + ")$") }

var contacts = []contact{
	{
		names: oneOf(`time\.(Now|Since|Until)`), does: "reads the clock", reads: true,
		mend:      "call it inside rdd.Once",
		mendTasks: "read the clock in rdd.Once, and capture the result",
	},
	{
		names: oneOf(`math/rand(/v2)?\.(N|Int\w*|Uint\w*|\w*Float\d+|Perm|Shuffle|Read)|crypto/rand\.\w+|hash/maphash\.MakeSeed|` +
			`github\.com/google/uuid\.New(String|Random|UUID|V6|V7)?`), does: "draws a random number",
		mend:      "call it inside rdd.Once, or draw from rand.New with a seed from the job's arguments",
		mendTasks: "use Sample, or make a rand.New in MapPartitions from a captured seed and Task.Partition",
	},
	{
		names: oneOf(`os\.(Args|Getenv|LookupEnv|Environ|ExpandEnv|Hostname|Getwd|Getp?pid|Gete?[ug]id|Executable|TempDir|User\w+Dir)|syscall\.(Getenv|Environ)|` +
			`os/user\.Current|path/filepath\.Abs|runtime\.(NumCPU|GOMAXPROCS)|flag\.(Args?|NArg|String|Bool|U?[iI]nt(64)?|Float64|Duration)`),
		does: "reads the environment", reads: true, setUp: true,
		mend:      "make the value one of the job's arguments, or read it inside rdd.Once",
		mendTasks: "capture one of the job's arguments or a result of rdd.Once; read a secret in MapPartitions",
	},
	{
		names: oneOf(`os\.(Stdin|Open|OpenFile|OpenRoot|OpenInRoot|DirFS|ReadFile|ReadDir|Readlink|Stat|Lstat)|io/ioutil\.Read(File|Dir)|` +
			`path/filepath\.(Glob|Walk|WalkDir|EvalSymlinks)|fmt\.Scan(f|ln)?|archive/zip\.OpenReader|(text|html)/template\.Parse(Files|Glob)`),
		does: "reads a file", setUp: true,
		mend:      "call it inside rdd.Once, or read the file as a dataset",
		mendTasks: "read the file in rdd.Once, and capture its content",
	},
	{
		names: oneOf(`os\.(Create\w*|WriteFile|Mkdir\w*|Remove\w*|Rename|Link|Symlink|Truncate|Chmod|CopyFS)|io/ioutil\.(WriteFile|Temp\w+)`),
		does:  "changes files",
		mend:  "do it inside rdd.Once, or in the job's caller",
	},
	{
		names: oneOf(`net/http\.(Client\.)?(Get|Head|Post|PostForm|Do)|net\.(Dialer\.)?(Dial|Lookup)\w*|os/exec\.Cmd\.(Run|Start|Output|CombinedOutput)|` +
			`database/sql\.DB\.(Query|Exec|Begin|Ping)\w*`),
		does: "reaches outside the process",
		mend: "do it inside rdd.Once",
	},
}

func (c *check) checkWorld(name cursor, object types.Object, f *frame) {
	if f.place == inDriver || f.place == inEffect || object.Pkg() == c.pkg {
		return
	}
	full := funcName(object)
	i := slices.IndexFunc(contacts, func(k contact) bool { return k.names.MatchString(full) })
	if i < 0 {
		return
	}
	k, use := contacts[i], callOf(name)
	pos := whole(name).Node().Pos()
	switch {
	case c.goesNowhere(use, map[*types.Var]bool{}) && (k.reads || !isDropped(use)):
	case !f.place.isTask():
		c.report(pos, "%s %s for a job function, which every executor runs again; %s", shortName(object), k.does, k.mend)
	case k.mendTasks == "", k.setUp && f.place == inPartition:
	case k.setUp && !k.reads && c.mentions(use.Node(), f.owns): // The row names the file.
	default:
		c.report(pos, "%s %s in a closure that tasks run, so a second attempt may give other rows; %s", shortName(object), k.does, k.mendTasks)
	}
}

func isDropped(at cursor) bool {
	kind, _ := at.ParentEdge()
	return kind == edge.ExprStmt_X || kind == edge.AssignStmt_Rhs
}

var (
	// logs show a value to a person.
	logs = oneOf(`print|println|fmt\.Print(f|ln)?|log\.(Logger\.)?Print(f|ln)?|log/slog\.(Logger\.)?(Debug|Info|Warn|Error|Log)\w*|testing\.\w+\.Logf?`)
	// absorbs take a value without passing it to any row, or use only the driver's.
	absorbs = oneOf(`table\.Open|rdd\.Broadcast|rdd\.Counter\.Add|time\.(Sleep|After)|context\.With(Deadline|Timeout)|[\w/]+\.\w+\.Set(Read|Write)?Deadline`)
	// relays only compute a result from their arguments.
	relays = oneOf(`len|min|max|fmt\.Sprint(f|ln)?|cmp\.Or|(time|strings|strconv|math)\.[\w.]+|log/slog\.(Any|String|Duration|Time|Int\w*|Float64)`)
)

func (x *index) isLog(call *ast.CallExpr) bool {
	name := x.callee(call)
	if name == "fmt.Fprint" || name == "fmt.Fprintf" || name == "fmt.Fprintln" {
		to := funcName(x.object(call.Args[0]))
		return to == "os.Stderr" || to == "os.Stdout"
	}
	return logs.MatchString(name)
}

// goesNowhere reports whether an expression's value surely reaches no row and
// no decision, as when a job logs how long it took.
func (x *index) goesNowhere(at cursor, seen map[*types.Var]bool) bool {
	parent := at.Parent()
	switch kind, _ := at.ParentEdge(); kind {
	case edge.ExprStmt_X:
		return true
	case edge.ParenExpr_X, edge.BinaryExpr_X, edge.BinaryExpr_Y, edge.UnaryExpr_X, edge.SelectorExpr_X:
		return x.goesNowhere(parent, seen)
	case edge.CallExpr_Args, edge.CallExpr_Fun:
		call := parent.Node().(*ast.CallExpr)
		name := x.callee(call)
		if x.isLog(call) || absorbs.MatchString(name) {
			return true
		}
		if param := x.parameterOf(at); param != nil {
			return x.variableGoesNowhere(param, seen)
		}
		return x.changedBy(call) == nil && (relays.MatchString(name) || x.info.Types[call.Fun].IsType()) && x.goesNowhere(parent, seen)
	case edge.IfStmt_Cond:
		choice := parent.Node().(*ast.IfStmt)
		return choice.Else == nil && !slices.ContainsFunc(choice.Body.List, func(s ast.Stmt) bool {
			if s, ok := s.(*ast.ExprStmt); ok {
				call, ok := s.X.(*ast.CallExpr)
				return !ok || !x.isLog(call)
			}
			return true
		})
	case edge.AssignStmt_Rhs, edge.ValueSpec_Values:
		vars := x.assignedTo(at)
		return len(vars) > 0 && !slices.ContainsFunc(vars, func(v *types.Var) bool { return !x.variableGoesNowhere(v, seen) })
	}
	return false
}

func (x *index) variableGoesNowhere(v *types.Var, seen map[*types.Var]bool) bool {
	if seen[v] {
		return true
	}
	seen[v] = true
	return (v.Kind() == types.LocalVar || v.Kind() == types.ParamVar || isGlobal(v)) &&
		!slices.ContainsFunc(x.uses[v], func(use cursor) bool { return !isAssigned(use) && !x.goesNowhere(use, seen) })
}
