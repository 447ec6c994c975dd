package code

import (
	"context"
	"slices"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
)

var instances = tool.Read(tool.Spec{
	Name:           "instances",
	Summary:        "Lists or chooses your instance",
	SetsPreference: true,
	Description: "Lists your instances, or sets the one that tools use when you name none. " +
		"The default is kept for your credential only, until you change it.",
	Example: instancesIn{Action: "set_default", Name: "default"},
}, runInstances)

type instancesIn struct {
	Action string `json:"action" enum:"list,set_default" jsonschema:"What to do"`
	Name   string `json:"name,omitempty" alias:"instance" jsonschema:"For set_default, the instance"`
}

type instancesOut struct {
	Default   string     `json:"default"`
	Instances []instance `json:"instances"`
}

type instance struct {
	Name    string   `json:"name"`
	Kinds   []string `json:"kinds" jsonschema:"Of the datasources that you may read"`
	Default bool     `json:"default"`
}

func runInstances(ctx context.Context, call *tool.Call, in instancesIn) (out instancesOut, err error) {
	isChange := in.Action == "set_default"
	if isChange && in.Name == "" {
		return out, fault.Invalid("set_default needs name").WithHint("You may use %s.", call.Access().Instances().Names())
	}
	if !isChange {
		in.Name = ""
	}
	there, err := call.Access().In(in.Name)
	if err == nil && isChange {
		err = there.MakeDefault(ctx)
	}
	if err != nil {
		return out, err
	}
	chosen := there.Instance()
	out.Default = chosen.Name
	for _, usable := range call.Access().Instances() {
		listed := instance{Name: usable.Name, Default: usable.ID == chosen.ID}
		for _, source := range usable.Datasources {
			if call.Access().MayUse(source.Kind) {
				listed.Kinds = append(listed.Kinds, string(source.Kind))
			}
		}
		if listed.Default {
			out.Instances = slices.Insert(out.Instances, 0, listed)
		} else {
			out.Instances = append(out.Instances, listed)
		}
	}
	if len(out.Instances[0].Kinds) == 0 {
		call.Warn("Instance %q has no datasource that you may read.", chosen.Name)
	}
	return out, nil
}
