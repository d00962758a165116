package parquetfile

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// Form is how a Node is made of others.
type Form uint8

// The forms. A List has one child, its element. So has a Map: a Struct of the key and the value.
const (
	Leaf Form = iota
	Struct
	List
	Map
)

// Node is a column or a part of one, without the wrappers that Parquet puts
// around lists and maps. A schema to be written needs the first five fields.
type Node struct {
	Name     string
	Form     Form
	Optional bool
	Type     Type // of a Leaf
	Children []*Node

	// Path names the node in messages, as in "orders[].price".
	Path string
	// Def is the definition level from which the node is not NULL; one more
	// means that a List or Map has elements. Rep counts the lists and maps
	// around the node.
	Def, Rep int16
	// Column numbers a Leaf.
	Column int
}

// maxDepth bounds the nesting of a schema, and with it recursion and levels.
const maxDepth = 100

// String spells the node's type.
func (n *Node) String() string {
	switch n.Form {
	case List:
		return fmt.Sprint("list<", n.Children[0], ">")
	case Map:
		entry := n.Children[0].Children
		return fmt.Sprint("map<", entry[0], ", ", entry[1], ">")
	case Struct:
		return "struct<" + strings.Join(n.Names(), ", ") + ">"
	}
	return n.Type.String()
}

// Names returns the names of the node's children.
func (n *Node) Names() []string {
	names := make([]string, len(n.Children))
	for i, child := range n.Children {
		names[i] = child.Name
	}
	return names
}

// number fills in the paths, levels and columns below n, and returns leaves with those that it found.
func (n *Node) number(leaves []*Node) []*Node {
	if n.Form == Leaf {
		n.Column = len(leaves)
		return append(leaves, n)
	}
	for _, child := range n.Children {
		child.Path, child.Def, child.Rep = n.Path+"."+child.Name, n.Def, n.Rep
		if n.Form != Struct {
			child.Path, child.Def, child.Rep = n.Path+"[]", n.Def+1, n.Rep+1
		} else if n.Path == "" {
			child.Path = child.Name
		}
		if child.Optional {
			child.Def++
		}
		leaves = child.number(leaves)
	}
	return leaves
}

func treeOf(s *schema.Schema) (*Node, error) {
	for _, column := range s.Columns() {
		if len(column.ColumnPath()) > maxDepth {
			return nil, fmt.Errorf("its schema is nested more than %d deep", maxDepth)
		}
	}
	root := structOf(s.Root())
	root.number(nil)
	return root, nil
}

func repeated(n schema.Node) bool { return n.RepetitionType() == parquet.Repetitions.Repeated }

// fieldOf reads a member of a group. One that is repeated is a list without wrappers.
func fieldOf(s schema.Node) *Node {
	n := valueOf(s)
	if repeated(s) {
		return &Node{Name: s.Name(), Form: List, Children: []*Node{n}}
	}
	n.Optional = s.RepetitionType() == parquet.Repetitions.Optional
	return n
}

// valueOf reads a node's type, whatever its repetition. Lists and maps follow
// the backward-compatibility rules of the format's LogicalTypes.md.
func valueOf(s schema.Node) *Node {
	group, ok := s.(*schema.GroupNode)
	if !ok {
		return &Node{Name: s.Name(), Type: typeOf(s.(*schema.PrimitiveNode))}
	}
	_, isList := group.LogicalType().(schema.ListLogicalType)
	_, isMap := group.LogicalType().(schema.MapLogicalType)
	if !isList && !isMap || group.NumFields() != 1 || !repeated(group.Field(0)) {
		return structOf(group)
	}
	n := &Node{Name: s.Name(), Form: List}
	inner, isGroup := group.Field(0).(*schema.GroupNode)
	switch {
	case isMap && isGroup && inner.NumFields() == 2:
		n.Form, n.Children = Map, []*Node{structOf(inner)}
	case isGroup && inner.NumFields() == 1 && !repeated(inner.Field(0)) && inner.Name() != "array" && inner.Name() != s.Name()+"_tuple":
		n.Children = []*Node{fieldOf(inner.Field(0))}
	default:
		n.Children = []*Node{valueOf(group.Field(0))}
	}
	return n
}

func structOf(group *schema.GroupNode) *Node {
	n := &Node{Name: group.Name(), Form: Struct}
	for i := range group.NumFields() {
		n.Children = append(n.Children, fieldOf(group.Field(i)))
	}
	return n
}

// standard returns the node in the layout that the format asks of writers.
func (n *Node) standard() (schema.Node, error) {
	repetition := parquet.Repetitions.Required
	if n.Optional {
		repetition = parquet.Repetitions.Optional
	}
	if n.Form == Leaf {
		logical, stored, length := n.Type.layout()
		return schema.NewPrimitiveNodeLogical(n.Name, repetition, logical, stored, length, -1)
	}
	members, wrapper, logical := n.Children, "list", schema.NewListLogicalType()
	if n.Form == Map {
		members, wrapper, logical = n.Children[0].Children, "key_value", schema.MapLogicalType{}
	}
	fields := make(schema.FieldList, len(members))
	for i, member := range members {
		var err error
		if fields[i], err = member.standard(); err != nil {
			return nil, err
		}
	}
	if n.Form == Struct {
		return schema.NewGroupNode(n.Name, repetition, fields, -1)
	}
	inner, err := schema.NewGroupNode(wrapper, parquet.Repetitions.Repeated, fields, -1)
	if err != nil {
		return nil, err
	}
	return schema.NewGroupNodeLogical(n.Name, repetition, schema.FieldList{inner}, logical, -1)
}
