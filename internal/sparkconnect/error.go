package sparkconnect

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Error is a call's failure.
type Error struct {
	Message string
	Cause   string // the first of the failures behind it, where the message needs that
	Class   string // Spark's name for it, such as "DIVIDE_BY_ZERO", if it has one
	State   string // likewise its SQLSTATE

	// Lost says that the connection or the session is gone, so that the statement
	// may or may not have run.
	Lost bool

	id string // by which the server knows its causes
}

func (e *Error) Error() string { return e.Message }

func fault(err error) error {
	s := status.Convert(err)
	message := firstLine(s.Message())
	e := &Error{Message: message}
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			e.Class, e.State = info.GetMetadata()["errorClass"], info.GetMetadata()["sqlState"]
			e.id = info.GetMetadata()["errorId"]
		}
	}
	switch code := s.Code(); {
	case code == codes.Unauthenticated, code == codes.PermissionDenied:
		e.Message = "the server refused the token, or wants one: " + message
	case code == codes.Unimplemented:
		e.Message = "the server does not speak Spark Connect: " + message
	case code == codes.Unavailable, strings.HasPrefix(e.Class, "INVALID_HANDLE"),
		e.id == "" && (strings.Contains(message, "RST_STREAM") || strings.Contains(message, "without sending trailers")):
		e.Lost = true
	}
	return e
}

// firstLine drops the statement, plan or stack that may follow a message.
func firstLine(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return strings.TrimSpace(line)
}

// addCause completes an error that says only that a file could not be read or written.
func (s *Session) addCause(ctx context.Context, err error) {
	e, ok := errors.AsType[*Error](err)
	if !ok || e.id == "" || !strings.HasPrefix(e.Class, "FAILED_READ_FILE") && e.Class != "TASK_WRITE_FAILED" {
		return
	}
	var response FetchErrorDetailsResponse
	request := &FetchErrorDetailsRequest{SessionId: s.id, UserContext: s.user, ErrorId: e.id}
	if s.conn.Invoke(s.withHeaders(ctx), service+"FetchErrorDetails", request, &response) == nil && len(response.GetErrors()) > 1 {
		e.Cause = firstLine(response.GetErrors()[len(response.GetErrors())-1].GetMessage())
	}
}
