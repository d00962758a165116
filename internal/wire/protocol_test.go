package wire_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/gamelan-dataflow/gamelan/internal/release"
)

// A field that a peer does not know is dropped in silence, so no message may
// change without a decision about the protocol.
func TestMessagesAreThoseOfThisProtocol(t *testing.T) {
	const recorded = "protocol 2: 392 fields, 4d04e23f3ced85c0"
	var fields []string
	protoregistry.GlobalTypes.RangeMessages(func(message protoreflect.MessageType) bool {
		if d := message.Descriptor(); d.ParentFile().Package() == "gamelan.v1" {
			for i := range d.Fields().Len() {
				f := d.Fields().Get(i)
				fields = append(fields, fmt.Sprintln(f.FullName(), f.Number(), f.Cardinality(), f.Kind()))
			}
		}
		return true
	})
	slices.Sort(fields)
	digest := sha256.Sum256([]byte(strings.Join(fields, "")))
	if got := fmt.Sprintf("protocol %d: %d fields, %x", release.Protocol, len(fields), digest[:8]); got != recorded {
		t.Errorf("the messages have changed. Raise release.Protocol unless an older peer may ignore the change, and record %q", got)
	}
}
