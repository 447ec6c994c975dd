package tool

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/brief"
)

// schema is the part of JSON Schema that every MCP client accepts. The generators in libraries emit $ref, type
// arrays and boolean schemas, any of which can make a client drop the whole list of tools.
type schema struct {
	Type        string      `json:"type,omitempty"`
	Description string      `json:"description,omitempty"`
	Enum        []string    `json:"enum,omitempty"`
	Items       *schema     `json:"items,omitzero"`
	Properties  *properties `json:"properties,omitzero"`
	Values      *schema     `json:"additionalProperties,omitzero"`
	Required    []string    `json:"required,omitempty"`
}

// properties keep the order of declaration, which is the order in which a model should read them.
type properties struct {
	names   []string
	schemas []*schema
}

func (s *schema) add(name string, property *schema, required bool) {
	s.Properties.names = append(s.Properties.names, name)
	s.Properties.schemas = append(s.Properties.schemas, property)
	if required {
		s.Required = append(s.Required, name)
	}
}

func (p *properties) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for i, name := range p.names {
		if err := encoder.WriteToken(jsontext.String(name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(encoder, p.schemas[i]); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndObject)
}

// outputSchema describes the envelope around a tool's data. Nothing in it is required, so it admits an error too.
func outputSchema(data reflect.Type) *schema {
	root := schemaOf(reflect.TypeFor[envelope](), nil)
	root.Properties.schemas[slices.Index(root.Properties.names, "data")] = schemaOf(data, nil)
	return root
}

// outline keeps the members of the envelope that a caller must act on, and only names those of its data.
func (s *schema) outline() *schema {
	short := &schema{Type: s.Type, Properties: &properties{}}
	for _, name := range []string{"data", "truncated", "next", "warnings", "hints", "error"} {
		member := *s.Properties.schemas[slices.Index(s.Properties.names, name)]
		if name == "data" && member.Properties != nil {
			member.Description = strings.Join(member.Properties.names, ", ")
		}
		member.Properties, member.Required = nil, nil
		short.add(name, &member, false)
	}
	return short
}

func schemaOf(t reflect.Type, within []reflect.Type) *schema {
	switch {
	case t == reflect.TypeFor[brief.Number]():
		return &schema{Description: `A number, "NaN", "+Inf" or "-Inf"; null in a gap`}
	case t == reflect.TypeFor[time.Time]():
		return &schema{Type: "string"}
	case t == objectType:
		return &schema{Type: "object"}
	case t == reflect.TypeFor[jsontext.Value](), t.Kind() == reflect.Interface:
		return &schema{Description: "Any JSON value"}
	case slices.Contains(within, t):
		return &schema{Description: "The same shape as the object that holds it"}
	case t == durationType:
		panic("a time.Duration in a result has no unit; use a number in a field whose name has one")
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem(), within)
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return &schema{Type: "array", Items: schemaOf(t.Elem(), within)}
	case t.Kind() == reflect.Map:
		return &schema{Type: "object", Values: schemaOf(t.Elem(), within)}
	case t.Kind() == reflect.Struct:
		object := &schema{Type: "object", Properties: &properties{}}
		object.addFields(t, append(within, t), true)
		return object
	case reflect.Zero(t).CanInt(), reflect.Zero(t).CanUint():
		return &schema{Type: "integer"}
	case jsonType(t) != "":
		return &schema{Type: jsonType(t)}
	}
	panic(fmt.Sprintf("a result cannot hold a %s", t))
}

func (s *schema) addFields(t reflect.Type, within []reflect.Type, always bool) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		optional := strings.Contains(options, "omit")
		switch isPointer := field.Type.Kind() == reflect.Pointer; {
		case field.Anonymous && name == "" && isPointer:
			s.addFields(field.Type.Elem(), within, false)
		case field.Anonymous && name == "":
			s.addFields(field.Type, within, always)
		case !field.IsExported() || name == "-":
		case name == "" || (isPointer && !optional):
			panic(fmt.Sprintf("%s.%s needs a json name, and omitempty if it is a pointer", t, field.Name))
		default:
			property := schemaOf(field.Type, within)
			if description := field.Tag.Get("jsonschema"); description != "" {
				property.Description = description
			}
			s.add(name, property, always && !optional)
		}
	}
}
