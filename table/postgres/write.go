package postgres

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/gamelan-dataflow/gamelan/internal/sqlwrite"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

func (c *conn) Write(ctx context.Context, w dialect.Write) error {
	const maxName = 63 // A longer one would be cut in silence.
	for _, column := range append([]dialect.Column{{Name: w.Name}}, w.Columns...) {
		if len(column.Name) > maxName {
			return fmt.Errorf("the name %q is longer than %d bytes", column.Name, maxName)
		}
	}
	return sqlwrite.Do(ctx, c, sqlwrite.Flavor{
		Dialect: postgres{},
		Begin:   "BEGIN ISOLATION LEVEL READ COMMITTED" + settings,
		Lock:    "LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE",
		Mark:    "INSERT INTO %s VALUES (%s) ON CONFLICT DO NOTHING",
		Update:  "UPDATE %[1]s AS t SET %[4]s FROM %[2]s AS s WHERE %[3]s",
		Set:     "%[1]s = s.%[1]s",
	}, w)
}

func (c *conn) TypeName(t dialect.Type, _ int) (string, error) { return typeName(t), nil }

func (c *conn) Count(ctx context.Context, sql string) (int64, error) {
	rows, err := c.texts(ctx, sql)
	if err != nil {
		return 0, err
	}
	return int64(number(rows[0][0])), nil
}

func (c *conn) Insert(ctx context.Context, into string, w dialect.Write) error {
	sql := "COPY " + into + " FROM STDIN"
	w.Log(sql)
	reader, writer := io.Pipe()
	var spelling sync.WaitGroup
	spelling.Go(func() { writer.CloseWithError(spellRows(writer, w)) })
	defer spelling.Wait()
	defer reader.Close()
	_, err := c.pg.CopyFrom(ctx, reader, sql)
	return c.fault(err)
}

var escapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// spellRows writes COPY's text format.
func spellRows(to io.Writer, w dialect.Write) error {
	out := bufio.NewWriterSize(to, 60<<10)
	var line, field []byte
	for row, err := range w.Rows {
		if err != nil {
			return err
		}
		line = line[:0]
		for _, v := range row {
			if v.Null {
				line = append(line, `\N`...)
			}
			field = v.Append(field[:0])
			for _, b := range field {
				if escapes[b] != 0 {
					line, b = append(line, '\\'), escapes[b]
				}
				line = append(line, b)
			}
			line = append(line, '\t')
		}
		line[len(line)-1] = '\n'
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}
