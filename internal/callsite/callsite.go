// Package callsite finds the user's code on a goroutine's stack, so that
// messages can point at it. It is an engine part, not offered to users.
package callsite

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
)

// Call is a call from the user's code into the engine.
type Call struct {
	Func string // what was called, such as "ReduceByKey"
	Site string // the caller's file and line
}

func (c Call) String() string { return c.Func + " at " + c.Site }

// Here returns the call that led to the caller.
func Here() Call {
	var call Call
	for _, frame := range frames(32) {
		if !inEngine(frame.File) {
			call.Site = site(frame)
			break
		}
		call.Func = frame.Function[strings.LastIndexAny(strings.TrimSuffix(frame.Function, "[...]"), ".")+1:]
	}
	call.Func = strings.TrimSuffix(call.Func, "[...]")
	return call
}

// Panic returns the user's innermost line, and the stack without the engine's
// frames. Call it from the deferred function that recovers. If no frame is the
// user's, the fault is the engine's, and the stack is whole.
func Panic() (userSite, stack string) {
	const maxFrames = 40
	var text strings.Builder
	shown, end := 0, 0 // the stack ends at the user's outermost frame
	for _, frame := range frames(1024) {
		if inEngine(frame.File) || strings.HasPrefix(frame.Function, "runtime.") || shown == maxFrames {
			continue
		}
		fmt.Fprintf(&text, "%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
		shown++
		if !inStandardLibrary(frame.File) {
			userSite, end = cmp.Or(userSite, site(frame)), text.Len()
		}
	}
	if userSite == "" {
		return "", string(debug.Stack())
	}
	return userSite, text.String()[:end]
}

// Goroutine identifies the calling goroutine.
func Goroutine() string {
	var buf [32]byte
	id, _, _ := bytes.Cut(buf[:runtime.Stack(buf[:], false)], []byte("["))
	return string(id)
}

func frames(most int) []runtime.Frame {
	pcs := make([]uintptr, most)
	iter := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	var all []runtime.Frame
	for more := true; more; {
		var frame runtime.Frame
		frame, more = iter.Next()
		all = append(all, frame)
	}
	return all
}

// site keeps one folder of the path, since so many files are named main.go.
func site(frame runtime.Frame) string {
	dir, file := path.Split(frame.File)
	if dir == moduleRoot()+sqlCommand {
		return "the command line"
	} else if frame.File == moduleRoot()+batchEnd {
		return "the end of the batch"
	}
	return fmt.Sprintf("%s:%d", path.Join(path.Base(dir), file), frame.Line)
}

// sqlCommand is the folder of the one job that is written inside the engine. It
// stands in for its user, who has no Go line to be shown.
const sqlCommand = "internal/cli/sqlcommand/"

// batchEnd is the file that goes on after a stream's function has returned. It
// stands in for the user too, whose frames beneath it differ in an executor.
const batchEnd = "stream/end.go"

// Frames are told apart by file: inlining renames functions after their callers.
var (
	moduleRoot = sync.OnceValue(func() string {
		_, file, _, _ := runtime.Caller(0)
		return strings.TrimSuffix(file, "internal/callsite/callsite.go")
	})
	libraryRoot = sync.OnceValue(func() string {
		pc := reflect.ValueOf(strings.Repeat).Pointer()
		file, _ := runtime.FuncForPC(pc).FileLine(pc)
		return strings.TrimSuffix(file, "strings/strings.go")
	})
)

func inEngine(file string) bool {
	rest, ok := strings.CutPrefix(file, moduleRoot())
	top, _, _ := strings.Cut(rest, "/")
	return ok && !strings.HasSuffix(file, "_test.go") && !strings.HasPrefix(rest, sqlCommand) && rest != batchEnd &&
		(top == "rdd" || top == "stream" || top == "table" || top == "internal" || top == "shuffle")
}

func inStandardLibrary(file string) bool {
	if root := libraryRoot(); root != "" {
		return strings.HasPrefix(file, root)
	}
	// Built with -trimpath, a file is named after its module.
	top, _, _ := strings.Cut(file, "/")
	build, ok := debug.ReadBuildInfo()
	return ok && !strings.Contains(top, ".") && !strings.HasPrefix(file, build.Main.Path+"/")
}
