package conventions

import (
	"cmp"
	"slices"
	"strings"

	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/tracedata"
)

// Attribute is one fact about spans, under each name that the instance uses for it, the current OpenTelemetry one
// first. Services that are instrumented differently give it several. It is empty if no span has the fact.
type Attribute []traceql.Tag

// Fields writes the names as TraceQL.
func (a Attribute) Fields() []string {
	fields := make([]string, len(a))
	for i, tag := range a {
		fields[i] = tag.String()
	}
	return fields
}

// Keys are the names without their scope, as fetched spans have them.
func (a Attribute) Keys() []string {
	keys := make([]string, len(a))
	for i, tag := range a {
		keys[i] = tag.Name
	}
	return keys
}

// Any writes the TraceQL condition that a comparison, such as `!= nil` or `>= 500`, holds under one of the names.
// It is false if there is none.
func (a Attribute) Any(comparison string) string {
	if len(a) == 0 {
		return "false"
	}
	either := strings.Join(a.Fields(), " "+comparison+" || ") + " " + comparison
	if len(a) > 1 {
		return "(" + either + ")"
	}
	return either
}

// Of returns the value in a group of spans, whose values are by TraceQL field.
func (a Attribute) Of(group map[string]string) string {
	for _, field := range a.Fields() {
		if group[field] != "" {
			return group[field]
		}
	}
	return ""
}

// Attribute returns all the names of a fact, for a query that must not depend on discovery.
func (f Fact) Attribute() (all Attribute) {
	for _, name := range names[f] {
		switch {
		case name.places&Resource != 0:
			all = append(all, traceql.Tag{Scope: "resource", Name: name.text})
		case name.places&Span != 0:
			all = append(all, traceql.Tag{Scope: "span", Name: name.text})
		}
	}
	return all
}

// Spans are the names that an instance's spans use. The service is always traceql.ServiceTag.
type Spans struct {
	// Tags are all the attributes seen.
	Tags []traceql.Tag

	Env, Version, Pod, Instance, Namespace, Deployment, Language Attribute
	// Host has the names of the Kubernetes node too, after its own.
	Host Attribute

	HTTPMethod, HTTPRoute, HTTPStatus, GRPCStatus Attribute
	DBSystem, DBName, DBStatement, DBOperation    Attribute
	// PeerService is the name of what a client span called, and Peer its address.
	PeerService, Peer                     Attribute
	MessagingSystem, MessagingDestination Attribute
}

// SpansWith finds the names among the attributes seen. envOverride is a TraceQL field, or empty.
func SpansWith(tags []traceql.Tag, envOverride string) Spans {
	seen := Spans{Tags: tags}
	in := seen.InUse
	return Spans{
		Tags: tags, Env: seen.envAttribute(envOverride),

		Version: in(Version), Pod: in(Pod), Instance: in(Instance), Host: append(in(Host), in(Node)...),
		Namespace: in(Namespace), Deployment: in(Deployment), Language: in(Language),

		HTTPMethod: in(HTTPMethod), HTTPRoute: in(HTTPRoute), HTTPStatus: in(HTTPStatus), GRPCStatus: in(GRPCStatus),
		DBSystem: in(DBSystem), DBName: in(DBName), DBStatement: in(DBStatement), DBOperation: in(DBOperation),

		PeerService: in(PeerService), Peer: in(Peer),
		MessagingSystem: in(MessagingSystem), MessagingDestination: in(MessagingDestination),
	}
}

// KnownTags are all the attributes that SpansWith and InUse look for.
func KnownTags(envOverride string) (tags []traceql.Tag) {
	for fact := range names {
		tags = append(tags, Fact(fact).Attribute()...)
	}
	for _, tag := range Environment.Attribute() {
		tags = append(tags, traceql.Tag{Scope: "span", Name: tag.Name})
	}
	return append(tags, Spans{}.envAttribute(envOverride)...)
}

// InUse returns those of a fact's names that were seen, or nil.
func (s Spans) InUse(fact Fact) Attribute { return s.among(fact.Attribute()) }

func (s Spans) among(candidates Attribute) (found Attribute) {
	for _, tag := range candidates {
		if slices.Contains(s.Tags, tag) {
			found = append(found, tag)
		}
	}
	return found
}

// envAttribute falls back on the spans themselves, where Jaeger's and Zipkin's clients put it.
func (s Spans) envAttribute(override string) Attribute {
	if scope, name, isSet := strings.Cut(override, "."); isSet {
		return Attribute{{Scope: scope, Name: name}}
	}
	if found := s.InUse(Environment); found != nil {
		return found
	}
	onSpans := Environment.Attribute()
	for i := range onSpans {
		onSpans[i].Scope = "span"
	}
	return s.among(onSpans)
}

// HostOf is the machine that recorded a span, or else its Kubernetes node.
func HostOf(span *tracedata.Span) string { return cmp.Or(Host.OfSpan(span), Node.OfSpan(span)) }

// CalleeOf names what a client or producer span says that it called, or is empty.
func CalleeOf(span *tracedata.Span) string {
	if span.Kind != tracedata.Client && span.Kind != tracedata.Producer {
		return ""
	}
	return cmp.Or(PeerService.OfSpan(span), Peer.OfSpan(span), DBSystem.OfSpan(span), MessagingSystem.OfSpan(span))
}
