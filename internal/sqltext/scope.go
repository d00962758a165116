package sqltext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/rel"
)

// visible is a column under the name by which a query knows it.
type visible struct {
	name   string
	column rel.Column
}

// relation is an item of FROM that has a name.
type relation struct {
	place
	path    []string // a table's whole name, or an alias
	columns []visible
}

// scope is what the items of a FROM offer to names.
type scope struct {
	relations []relation
	columns   []visible // those of an unqualified name or star, in order
}

func visibleOf(columns []rel.Column) []visible {
	all := make([]visible, len(columns))
	for i, c := range columns {
		all[i] = visible{c.Name, c}
	}
	return all
}

// beside returns the scope of two items of one FROM.
func (s scope) beside(other scope) scope {
	for _, r := range other.relations {
		if slices.ContainsFunc(s.relations, func(earlier relation) bool { return slices.Equal(earlier.path, r.path) }) {
			r.failf("the table name %q is used twice in FROM; give one an alias", strings.Join(r.path, "."))
		}
	}
	return scope{slices.Concat(s.relations, other.relations), slices.Concat(s.columns, other.columns)}
}

// padded returns the scope of a side that a join may fill with NULLs.
func (s scope) padded() scope {
	pad := func(columns []visible) []visible {
		columns = slices.Clone(columns)
		for i := range columns {
			columns[i].column.NotNull = false
		}
		return columns
	}
	s = scope{slices.Clone(s.relations), pad(s.columns)}
	for i, r := range s.relations {
		s.relations[i].columns = pad(r.columns)
	}
	return s
}

// aliased returns a scope in which columns have only an alias's names.
func aliased(columns []visible, a *alias) scope {
	if len(a.columns) > len(columns) {
		a.failf("%q has %d columns, but %d names are given", a.text, len(columns), len(a.columns))
	}
	columns = slices.Clone(columns)
	for i, n := range a.columns {
		columns[i].name = n.text
	}
	return scope{[]relation{{a.place, []string{a.text}, columns}}, columns}
}

// matching returns the items that have a name or, if there are none, those
// whose names differ from it only in case.
func matching[T any](n name, all []T, nameOf func(T) string) (found []T, exact bool) {
	var alike []T
	for _, item := range all {
		if s := nameOf(item); s == n.text {
			found = append(found, item)
		} else if n.resembles(s) {
			alike = append(alike, item)
		}
	}
	if len(found) > 0 {
		return found, true
	}
	return alike, false
}

func columnsNamed(n name, columns []visible) ([]visible, bool) {
	return matching(n, columns, func(v visible) string { return v.name })
}

// relation returns the item of FROM, here or in a query around, whose name ends
// with a path.
func (b *block) relation(path []name) (relation, *block) {
	var known []string
	for ; b != nil; b = b.outer {
		found := b.scope.relations
		for i, part := range path {
			found, _ = matching(part, found, func(r relation) string {
				if at := len(r.path) - len(path) + i; at >= 0 {
					return r.path[at]
				}
				return ""
			})
		}
		if len(found) > 1 {
			path[0].failf("the table name %q is ambiguous; give each table an alias", dotted(path))
		}
		if len(found) == 1 {
			return found[0], b
		}
		for _, r := range b.scope.relations {
			known = append(known, r.path[len(r.path)-1])
		}
	}
	hint := suggest(dotted(path), known)
	if hint == "" && len(known) > 0 {
		hint = "; the names here are " + abridged(known)
	}
	panic(path[0].errorf("FROM has no table %q that is visible here%s", dotted(path), hint))
}

// lookUp returns the column of a name, and the query whose FROM has it.
func (b *block) lookUp(ref *reference) (visible, *block) {
	if len(ref.table) > 0 {
		r, owner := b.relation(ref.table)
		found, _ := columnsNamed(ref.column, r.columns)
		return owner.only(ref, found, r.columns), owner
	}
	var all []visible
	for owner := b; owner != nil; owner = owner.outer {
		found, exact := columnsNamed(ref.column, owner.scope.columns)
		if len(found) == 0 {
			all = append(all, owner.scope.columns...)
			continue
		}
		// PostgreSQL would take an exact name from further out, and most other
		// databases this one, so neither is safe to assume.
		for around := owner.outer; around != nil && !exact; around = around.outer {
			if _, exact := columnsNamed(ref.column, around.scope.columns); exact {
				ref.failf("the column name %q is ambiguous: it may be %q, or a column of the query around; qualify or quote it", ref.column.text, found[0].name)
			}
		}
		return owner.only(ref, found, nil), owner
	}
	if whole, _ := matching(ref.column, b.scope.relations, func(r relation) string { return r.path[len(r.path)-1] }); len(whole) > 0 {
		ref.failf("the whole row of %q as a value is not supported; name a column", ref.column.text)
	}
	return b.only(ref, nil, all), b
}

// only returns the one column that a name found among some, or fails.
func (b *block) only(ref *reference, found, among []visible) visible {
	written := dotted(append(slices.Clip(ref.table), ref.column))
	switch len(found) {
	case 1:
		return found[0]
	case 0:
		names := make([]string, len(among))
		for i, v := range among {
			names[i] = v.name
		}
		hint := suggest(ref.column.text, names)
		if hint == "" && len(names) > 0 {
			hint = "; the columns are " + abridged(names)
		}
		ref.failf("the column %q does not exist%s", written, hint)
	}
	var choices []string
	for _, v := range found {
		choice := v.name
		if i := slices.IndexFunc(b.scope.relations, func(r relation) bool { return slices.Contains(r.columns, v) }); i >= 0 {
			choice = strings.Join(b.scope.relations[i].path, ".") + "." + choice
		}
		choices = append(choices, choice)
	}
	panic(ref.errorf("the column name %q is ambiguous: it may be any of %s", written, abridged(choices)))
}

// abridged lists the first few of some names.
func abridged(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
