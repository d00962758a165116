package sqlwrite

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

// Insert is [Session.Insert] for a driver whose placeholders are question marks.
// convert gives the parameter for a value that is not NULL.
func Insert(ctx context.Context, conn *sql.Conn, into string, w dialect.Write, convert func(*dialect.Column, dialect.Value) (any, error)) error {
	const maxArgs, maxBytes = 2000, 1 << 20
	width := len(w.Columns)
	tuple := "(" + strings.Repeat("?, ", width-1) + "?)"
	w.Log("INSERT INTO " + into + " VALUES " + tuple)

	var statement *sql.Stmt
	var args []any
	prepared, bytes := 0, 0
	release := func() {
		if statement != nil {
			_ = statement.Close() // The transaction's end reports a fault.
		}
	}
	defer release()
	flush := func() (err error) {
		if len(args) == 0 {
			return nil
		}
		if prepared != len(args) {
			release()
			text := "INSERT INTO " + into + " VALUES " + strings.Repeat(tuple+", ", len(args)/width-1) + tuple
			if statement, err = conn.PrepareContext(ctx, text); err != nil {
				return err
			}
		}
		_, err = statement.ExecContext(ctx, args...)
		prepared, args, bytes = len(args), args[:0], 0
		return err
	}
	for row, err := range w.Rows {
		if err != nil {
			return err
		}
		for i, v := range row {
			var arg any
			if !v.Null {
				if arg, err = convert(&w.Columns[i], v); err != nil {
					return fmt.Errorf("column %q: %w", w.Columns[i].Name, err)
				}
			}
			args, bytes = append(args, arg), bytes+len(v.Text)
		}
		if len(args) >= maxArgs || bytes >= maxBytes {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}
